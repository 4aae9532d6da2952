// What a whole `copysim run` costs, from its start to its last file, beside a baseline in the same
// run.

#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "tests/support/command.h"

namespace copysim::testing {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

struct Cost {
  Milliseconds wall{};
  double peak_megabytes = 0;
};

Cost cost_of(const Words& command) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_addopen(&quiet, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

  const auto start = std::chrono::steady_clock::now();
  pid_t child = 0;
  int status = -1;
  rusage usage{};
  if (posix_spawnp(&child, arguments[0], &quiet, nullptr, arguments.data(), environ) == 0) {
    wait4(child, &status, 0, &usage);
  }
  const Milliseconds wall = std::chrono::steady_clock::now() - start;
  posix_spawn_file_actions_destroy(&quiet);
  if (status != 0) throw std::runtime_error(command.front() + " failed");
  return {wall, static_cast<double>(usage.ru_maxrss) * 1024 / 1e6};
}

Words simulated(const ScratchFolder& output, const Words& program, const Words& options = {}) {
  Words command = {copysim_command(), "run", "-o", output.path()};
  command.insert(command.end(), options.begin(), options.end());
  command.emplace_back("--");
  command.insert(command.end(), program.begin(), program.end());
  return command;
}

Words uploads(std::int64_t count, std::int64_t bytes) {
  return {test_program("workloads"), std::to_string(count), std::to_string(bytes)};
}

void time_uploads(benchmark::State& state, const Words& options) {
  while (state.KeepRunning()) {
    const ScratchFolder output;
    const Cost cost = cost_of(simulated(output, uploads(state.range(0), state.range(1)), options));
    const std::chrono::nanoseconds simulated_time{
        nlohmann::json::parse(read_file(output / "summary.json")).at("simulated_ns")};
    state.SetIterationTime(std::chrono::duration<double>(cost.wall).count());
    state.counters["times_simulated"] = cost.wall / simulated_time;
    state.counters["peak_MB"] = cost.peak_megabytes;
  }
}

/// The two take turns, and the quickest of each counts.
void compare(benchmark::State& state, const Words& baseline, const Words& program) {
  const ScratchFolder output;
  Milliseconds plain = Milliseconds::max();
  Milliseconds ours = Milliseconds::max();
  while (state.KeepRunning()) {
    plain = std::min(plain, cost_of(baseline).wall);
    const Milliseconds wall = cost_of(simulated(output, program)).wall;
    ours = std::min(ours, wall);
    state.SetIterationTime(std::chrono::duration<double>(wall).count());
  }
  state.counters["added_ms"] = (ours - plain).count();
  state.counters["times_baseline"] = ours / plain;
}

void start_and_stop(benchmark::State& state) { compare(state, {"true"}, uploads(0, 0)); }

void no_gpu_at_all(benchmark::State& state) { compare(state, {"true"}, {"true"}); }

void compiler_run(benchmark::State& state) {
  const ScratchFolder folder;
  const Words compiler = {"g++", "-O2", "-fsyntax-only",
                          folder.write("regex.cpp", "#include <regex>\nstd::regex word(\"a\");\n")};
  compare(state, compiler, compiler);
}

void small_copies(benchmark::State& state) { time_uploads(state, {}); }

void timing_only(benchmark::State& state) { time_uploads(state, {"--timing-only"}); }

void by_the_wall(benchmark::internal::Benchmark* benchmark) {
  benchmark->UseManualTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK(small_copies)
    ->ArgNames({"count", "bytes"})
    ->Args({100'000, 4096})
    ->Args({1'000'000, 4096})
    ->Iterations(1)
    ->Apply(by_the_wall);
BENCHMARK(timing_only)
    ->ArgNames({"count", "bytes"})
    ->Args({1024, 1 << 30})
    ->Iterations(3)
    ->Apply(by_the_wall);
BENCHMARK(start_and_stop)->Iterations(30)->Apply(by_the_wall);
BENCHMARK(no_gpu_at_all)->Iterations(30)->Apply(by_the_wall);
BENCHMARK(compiler_run)->Iterations(15)->Apply(by_the_wall);

}  // namespace
}  // namespace copysim::testing
