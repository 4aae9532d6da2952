#include "cli/supervisor.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/personality.h>
#include <sys/wait.h>

#include <cstring>
#include <functional>
#include <utility>
// Boost 1.74 uses <utility> without including it.
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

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

pid_t spawn(const std::vector<std::string>& command, const std::vector<std::string>& environment) {
  // Runtimes keep things in the order of their addresses, so fixed addresses help runs to repeat.
  // The child inherits this. Some containers refuse it, and runs then go ahead without.
  constexpr unsigned long query = 0xffffffff;
  personality(static_cast<unsigned long>(personality(query)) | ADDR_NO_RANDOMIZE);

  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), nullptr, nullptr,
                                 c_strings(command).data(), c_strings(environment).data());
  if (error != 0) {
    throw InputError(fmt::format("cannot run {}: {}", command.front(), std::strerror(error)));
  }
  return child;
}

bool is_ignored(int signal) {
  struct sigaction action {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

/// The keyboard's signals go to the whole foreground group, so the child has had them already.
bool came_from_keyboard(int signal) {
  return (signal == SIGINT || signal == SIGQUIT) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

}  // namespace

Ending supervise(const std::vector<std::string>& command,
                 const std::vector<std::string>& environment) {
  boost::asio::io_context events;
  boost::asio::signal_set signals(events, SIGCHLD);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    if (!is_ignored(signal)) signals.add(signal);
  }
  const pid_t child = spawn(command, environment);

  int status = 0;
  std::function<void(boost::system::error_code, int)> on_signal = [&](auto /*error*/, int signal) {
    if (signal != SIGCHLD && !came_from_keyboard(signal)) kill(child, signal);
    if (waitpid(child, &status, WNOHANG) == 0) signals.async_wait(on_signal);
  };
  signals.async_wait(on_signal);
  events.run();
  return WIFSIGNALED(status) ? Ending{.signal = WTERMSIG(status)}
                             : Ending{.status = WEXITSTATUS(status)};
}

}  // namespace copysim::cli
