#include "cli/supervisor.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/personality.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <utility>
// Boost 1.74 uses <utility> without including it.
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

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

pid_t spawn(const std::vector<std::string>& command, const std::vector<std::string>& environment,
            const posix_spawn_file_actions_t* files = nullptr,
            const posix_spawnattr_t* attributes = nullptr) {
  // Runtimes keep things in the order of their addresses, so fixed addresses help runs to repeat.
  // The child inherits this. Some containers refuse it, and runs then go ahead without.
  constexpr unsigned long query = 0xffffffff;
  personality(static_cast<unsigned long>(personality(query)) | ADDR_NO_RANDOMIZE);

  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), files, attributes,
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

void listen_for_stops(boost::asio::signal_set& signals) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    if (!is_ignored(signal)) signals.add(signal);
  }
}

Ending ending_of(int status) {
  return WIFSIGNALED(status) ? Ending{.signal = WTERMSIG(status)}
                             : Ending{.status = WEXITSTATUS(status)};
}

/// It gets a process group, so that whatever it starts can be ended with it.
pid_t spawn_in_background(const Task& task) {
  std::vector<std::string> environment = task.variables;
  for (char** entry = environ; task.inherits_variables && *entry != nullptr; ++entry) {
    const std::string_view name{*entry, std::strcspn(*entry, "=") + 1};
    const auto replaces = [&](const std::string& own) { return own.starts_with(name); };
    if (std::ranges::none_of(task.variables, replaces)) environment.emplace_back(*entry);
  }
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &files, posix_spawn_file_actions_destroy);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  constexpr int anew = O_WRONLY | O_CREAT | O_TRUNC;
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, task.log.c_str(), anew, 0666);
  if (task.output.empty()) {
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, task.output.c_str(), anew, 0666);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  return spawn(task.command, environment, &files, &attributes);
}

class Pool {
 public:
  explicit Pool(const Workload& workload) : m_workload(workload) { listen_for_stops(m_signals); }
  ~Pool() {
    for (const auto& [child, worker] : m_running) kill(-child, SIGKILL);
  }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  void run() {
    go_on();
    m_events.run();
    if (m_stop_signal != 0) throw Interrupted(m_stop_signal);
  }

 private:
  struct Worker {
    std::size_t task = 0;
    boost::asio::steady_timer timer;
    bool was_stopped = false;
  };

  void go_on() {
    while (m_stop_signal == 0 && m_running.size() < m_workload.workers &&
           m_next < m_workload.count) {
      const pid_t child = spawn_in_background(m_workload.prepare(m_next));
      m_running.emplace(child, Worker{m_next++, boost::asio::steady_timer{m_events}});
      if (m_workload.timeout.count() > 0) stop_after(child, m_workload.timeout);
    }
    if (m_running.empty()) return;
    m_signals.async_wait([this](boost::system::error_code /*error*/, int signal) {
      if (signal != SIGCHLD) {
        m_stop_signal = signal;
        for (const auto& [child, worker] : m_running) stop_after(child, {});
      }
      reap();
      go_on();
    });
  }

  /// A task first gets a moment to clear up.
  void stop_after(pid_t child, std::chrono::duration<double> delay) {
    boost::asio::steady_timer& timer = m_running.at(child).timer;
    timer.expires_after(std::chrono::duration_cast<std::chrono::nanoseconds>(delay));
    timer.async_wait([this, child](boost::system::error_code cancelled) {
      if (cancelled || !m_running.contains(child)) return;
      kill(-child, std::exchange(m_running.at(child).was_stopped, true) ? SIGKILL : SIGTERM);
      stop_after(child, std::chrono::seconds{2});
    });
  }

  void reap() {
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
      const auto worker = m_running.extract(child);
      if (!worker) continue;
      Ending ending = ending_of(status);
      ending.timed_out = worker.mapped().was_stopped;
      if (ending.timed_out) kill(-child, SIGKILL);
      if (m_stop_signal == 0) m_workload.finish(worker.mapped().task, ending);
    }
  }

  const Workload& m_workload;
  boost::asio::io_context m_events;
  boost::asio::signal_set m_signals{m_events, SIGCHLD};
  std::map<pid_t, Worker> m_running;
  std::size_t m_next = 0;
  int m_stop_signal = 0;
};

}  // namespace

void supervise_all(const Workload& workload) { Pool(workload).run(); }

Ending supervise(const Task& task) {
  Ending result;
  supervise_all({.count = 1,
                 .prepare = [&](std::size_t /*index*/) { return task; },
                 .finish = [&](std::size_t /*index*/, const Ending& ending) { result = ending; }});
  return result;
}

Ending supervise(const std::vector<std::string>& command,
                 const std::vector<std::string>& environment,
                 const std::function<bool()>& meanwhile) {
  boost::asio::io_context events;
  boost::asio::signal_set signals(events, SIGCHLD);
  listen_for_stops(signals);
  const pid_t child = spawn(command, environment);

  int status = 0;
  std::function<void(boost::system::error_code, int)> on_signal = [&](auto /*error*/, int signal) {
    if (signal != SIGCHLD && !came_from_keyboard(signal)) kill(child, signal);
    if (waitpid(child, &status, WNOHANG) == 0) signals.async_wait(on_signal);
  };
  signals.async_wait(on_signal);
  while (meanwhile && !events.stopped()) {
    if (meanwhile()) {
      events.poll();
    } else {
      events.run_for(std::chrono::milliseconds{10});
    }
  }
  events.run();
  return ending_of(status);
}

}  // namespace copysim::cli
