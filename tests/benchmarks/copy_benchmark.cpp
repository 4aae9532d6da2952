// What simulating a copy costs in wall time, beside a plain memcpy of the same bytes in the same
// run.

#include <benchmark/benchmark.h>

#include "tests/hsa/hsa_machine.h"
#include "wall_time.h"

namespace copysim::testing {
namespace {

/// ROCr's rules send an upload to SDMA, and a large copy within one GPU to a blit kernel.
void against_memcpy(benchmark::State& state, const Node& (*source)()) {
  const auto size = static_cast<std::size_t>(state.range(0)) * mib;
  const Data plain_source = pattern(size, 1);
  Data plain_destination(size);
  const Buffer from(source(), size);
  const Buffer to(gpu(), size);
  const Signal done;
  // Every page is touched before anything is timed.
  std::memset(from.at(), 1, size);
  std::memset(to.at(), 2, size);

  double simulated = 0;
  double plain = 0;
  while (state.KeepRunning()) {
    plain += wall_seconds_for([&] {
      std::memcpy(plain_destination.data(), plain_source.data(), size);
      benchmark::ClobberMemory();
    });
    const double seconds = wall_seconds_for([&] {
      done.set(1);
      start_copy(to, from, done);
      done.wait();
    });
    state.SetIterationTime(seconds);
    simulated += seconds;
  }
  state.counters["times_memcpy"] = simulated / plain;
}

void in_mebibytes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("MiB")->Arg(64)->Arg(256)->Iterations(10)->UseManualTime()->Unit(
      benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(against_memcpy, sdma, cpu)->Apply(in_mebibytes);
BENCHMARK_CAPTURE(against_memcpy, blit, []() -> const Node& { return gpu(); })->Apply(in_mebibytes);

}  // namespace
}  // namespace copysim::testing
