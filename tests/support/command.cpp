#include "tests/support/command.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <fstream>
#include <sstream>

#include "traces/trace_reader.h"

namespace copysim::testing {
namespace {

Words joined(std::initializer_list<Words> parts) {
  Words all;
  for (const Words& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

}  // namespace

std::string ScratchFolder::write(std::string_view name, std::string_view text) const {
  std::ofstream(*this / name) << text;
  return *this / name;
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string test_program(std::string_view name) {
  return std::filesystem::path{COPYSIM_TEST_PROGRAMS} / name;
}

std::string copysim_command() { return COPYSIM_COMMAND; }

Command::Command(const Words& command, const Words& environment) {
  Words words = joined({{"env", "--chdir", folder.path()}, environment, command});
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, (folder / "out").c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, (folder / "err").c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  const auto start = std::chrono::steady_clock::now();
  pid_t child = 0;
  const int error = posix_spawnp(&child, "env", &files, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category());

  int ending = 0;
  rusage usage{};
  wait4(child, &ending, 0, &usage);
  wall_time = std::chrono::steady_clock::now() - start;
  peak_memory = 1_KiB * usage.ru_maxrss;
  status = WIFEXITED(ending) ? WEXITSTATUS(ending) : -1;
  out = read_file(folder / "out");
  err = read_file(folder / "err");
}

Copysim::Copysim(const Words& arguments, const Words& environment)
    : Command(joined({{copysim_command()}, arguments}), environment) {}

SimulatedRun::SimulatedRun(const Words& program, const Words& options, const Words& environment)
    : Copysim(joined({{"run"}, options, {"--"}, program}), environment) {}

void SimulatedRun::each_event(const std::function<void(const traces::Event&)>& visit) const {
  traces::read_trace(result("trace.jsonl"), visit);
}

traces::Summary SimulatedRun::summary() const {
  traces::SummaryBuilder builder;
  each_event([&](const traces::Event& event) { builder.add(event); });
  return builder.summary();
}

}  // namespace copysim::testing
