#include "cli/spawn.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "common/input_error.h"

namespace copysim::cli {
namespace {

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

[[noreturn]] void refuse_to_run(const std::string& program, int error) {
  throw InputError(fmt::format("cannot run {}: {}", program, std::strerror(error)));
}

}  // namespace

Ending Ending::of(int wait_status) {
  return WIFSIGNALED(wait_status) ? Ending{.signal = WTERMSIG(wait_status)}
                                  : Ending{.status = WEXITSTATUS(wait_status)};
}

// posix_spawn cannot ask for a signal at the parent's death.
pid_t spawn(const std::vector<std::string>& command, const std::vector<std::string>& environment,
            int death_signal, const std::function<bool()>& prepare) {
  // Runtimes keep things in the order of their addresses, so fixed addresses help runs to repeat.
  // The child inherits this. Some containers refuse it, and runs then go ahead without.
  constexpr unsigned long query = 0xffffffff;
  personality(static_cast<unsigned long>(personality(query)) | ADDR_NO_RANDOMIZE);

  const std::string& program = command.front();
  std::array<int, 2> errors{};  // A pipe that a successful exec closes.
  if (pipe2(errors.data(), O_CLOEXEC) != 0) refuse_to_run(program, errno);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) {
    if (prctl(PR_SET_PDEATHSIG, death_signal) == 0 && getppid() != parent) _exit(1);
    // execvpe would give a file for another CPU to the shell.
    const auto execute = program.find('/') == std::string::npos ? execvpe : execve;
    if (!prepare || prepare()) {
      execute(program.c_str(), c_strings(command).data(), c_strings(environment).data());
    }
    const int error = errno;
    _exit(write(errors[1], &error, sizeof error) < 0 ? 1 : 127);
  }
  int error = child < 0 ? errno : 0;
  close(errors[1]);
  if (TEMP_FAILURE_RETRY(read(errors[0], &error, sizeof error)) > 0) waitpid(child, nullptr, 0);
  close(errors[0]);
  if (error != 0) refuse_to_run(program, error);
  return child;
}

std::vector<int> stop_signals() {
  std::vector signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
  std::erase_if(signals, [](int signal) {
    struct sigaction action {};
    return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
  });
  return signals;
}

bool came_from_keyboard(int signal) {
  return (signal == SIGINT || signal == SIGQUIT) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

}  // namespace copysim::cli
