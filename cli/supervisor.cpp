#include "cli/supervisor.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <utility>
// Boost 1.74 uses <utility> without including it.
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

namespace copysim::cli {
namespace {

bool redirect(int stream, const char* path, int flags) {
  const int file = open(path, flags, 0666);
  return file == stream || (file >= 0 && dup2(file, stream) >= 0 && close(file) == 0);
}

/// It gets a process group, so that whatever it starts can be ended with it.
pid_t spawn_in_background(const Task& task) {
  std::vector<std::string> environment = task.variables;
  for (char** entry = environ; task.inherits_variables && *entry != nullptr; ++entry) {
    const std::string_view name{*entry, std::strcspn(*entry, "=") + 1};
    const auto replaces = [&](const std::string& own) { return own.starts_with(name); };
    if (std::ranges::none_of(task.variables, replaces)) environment.emplace_back(*entry);
  }
  return spawn(task.command, environment, SIGTERM, [&] {
    constexpr int anew = O_WRONLY | O_CREAT | O_TRUNC;
    return setpgid(0, 0) == 0 && redirect(STDIN_FILENO, "/dev/null", O_RDONLY) &&
           redirect(STDERR_FILENO, task.log.c_str(), anew) &&
           (task.output.empty() ? dup2(STDERR_FILENO, STDOUT_FILENO) >= 0
                                : redirect(STDOUT_FILENO, task.output.c_str(), anew));
  });
}

class WorkerPool {
 public:
  explicit WorkerPool(const Workload& workload) : m_workload(workload) {
    for (const int signal : stop_signals()) m_signals.add(signal);
  }
  ~WorkerPool() {
    for (const auto& [child, worker] : m_running) kill(-child, SIGKILL);
  }
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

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
      stop_after(child, std::chrono::seconds{3});
    });
  }

  void reap() {
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
      const auto worker = m_running.extract(child);
      if (!worker) continue;
      Ending ending = Ending::of(status);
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

void supervise_all(const Workload& workload) { WorkerPool(workload).run(); }

Ending supervise(const Task& task) {
  Ending result;
  supervise_all({.count = 1,
                 .prepare = [&](std::size_t /*index*/) { return task; },
                 .finish = [&](std::size_t /*index*/, const Ending& ending) { result = ending; }});
  return result;
}

}  // namespace copysim::cli
