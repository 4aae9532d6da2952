#include "cli/foreground.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <system_error>
#include <utility>
// Boost 1.74 uses <utility> without including it.
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include "cli/descendants.h"

namespace copysim::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Background processes that have opened no GPU may yet do so, or may be daemons.
constexpr auto longest_idle = 10s;
constexpr auto longest_busy = 5min;
/// Between SIGTERM and SIGKILL.
constexpr auto time_to_clear_up = 2s;

sigset_t watched_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  for (const int signal : stop_signals()) sigaddset(&signals, signal);
  return signals;
}

/// The life of the process that the user started. `others` were its children already.
[[noreturn]] void guard(pid_t worker, const sigset_t& signals,
                        const std::vector<Descendant>& others) {
  int status = 0;
  while (waitpid(worker, &status, WNOHANG) == 0) {
    const int signal = sigwaitinfo(&signals, nullptr);
    if (signal > 0 && signal != SIGCHLD && !came_from_keyboard(signal)) kill(worker, signal);
  }
  const Ending ending = Ending::of(status);
  if (ending.signal == SIGKILL || ending.signal == SIGSEGV || ending.signal == SIGABRT) {
    kill_descendants(others);
  }
  _exit(ending.shell_status());
}

std::string list_of(const std::vector<Descendant>& processes) {
  constexpr std::size_t most = 5;
  std::vector<std::string> names;
  for (const Descendant& each : processes) {
    if (names.size() < most) names.push_back(fmt::format("{} (process {})", each.name, each.id));
  }
  if (processes.size() > most) names.push_back(fmt::format("{} more", processes.size() - most));
  return fmt::to_string(fmt::join(names, ", "));
}

class Watch {
 public:
  Watch(pid_t guardian, const Foreground::Hooks& hooks) : m_guardian(guardian), m_hooks(hooks) {
    for (const int signal : stop_signals()) m_signals.add(signal);
    listen();
  }

  Ending run(pid_t program) {
    m_program = program;
    while (!m_ending && !is_killed()) pass_time(10ms);
    if (m_stop_signal == 0 && !is_killed()) await_background();
    if (m_stop_signal != 0 && !is_killed()) stop_background();
    if (is_killed()) {
      kill_descendants();
      return {.signal = SIGKILL};
    }
    return m_ending.value_or(Ending{});
  }

 private:
  [[nodiscard]] bool is_killed() const { return getppid() != m_guardian; }

  void listen() {
    m_signals.async_wait([this](boost::system::error_code cancelled, int signal) {
      if (cancelled) return;
      if (signal != SIGCHLD) {
        m_stop_signal = signal;
        if (!m_ending && !came_from_keyboard(signal)) kill(m_program, signal);
      }
      int status = 0;
      for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (child == m_program && !m_ending) m_ending = Ending::of(status);
      }
      listen();
    });
  }

  /// Returns early after a signal.
  void pass_time(Clock::duration length) {
    const Clock::time_point until = Clock::now() + length;
    while (m_hooks.meanwhile()) {
      if (m_events.poll() != 0 || Clock::now() >= until) return;
    }
    m_events.run_one_until(until);
  }

  void await_background() {
    const Clock::time_point start = Clock::now();
    Clock::duration idle{};
    Clock::duration without_gpu{};
    bool has_said_so = false;
    while (has_children()) {
      const std::vector<Descendant> left = descendants();
      const Clock::time_point before = Clock::now();
      const bool on_gpu = std::ranges::any_of(left, m_hooks.uses_gpu, &Descendant::id);
      if (on_gpu) idle = without_gpu = {};
      if (idle >= longest_idle || without_gpu >= longest_busy) {
        fmt::print(stderr, "copysim: leaving {} running, with no GPU opened\n", list_of(left));
        return;
      }
      if (before - start >= 1s && !std::exchange(has_said_so, true)) {
        fmt::print(stderr, "copysim: waiting for {}, which the program left in the background\n",
                   list_of(left));
      }
      pass_time(100ms);
      if (m_stop_signal != 0 || is_killed()) return;
      without_gpu += Clock::now() - before;
      if (std::ranges::none_of(left, &Descendant::is_busy)) idle += Clock::now() - before;
    }
  }

  void stop_background() {
    const std::vector<Descendant> left = descendants();
    if (left.empty()) return;
    // They had work to do, so the run must not look finished.
    if (m_ending && m_ending->shell_status() == 0) m_ending = Ending{.signal = m_stop_signal};
    for (const Descendant& each : left) kill(each.id, SIGTERM);
    const Clock::time_point until = Clock::now() + time_to_clear_up;
    while (Clock::now() < until && has_children()) pass_time(50ms);
    kill_descendants();
  }

  pid_t m_guardian;
  const Foreground::Hooks& m_hooks;
  boost::asio::io_context m_events;
  boost::asio::signal_set m_signals{m_events, SIGCHLD};
  pid_t m_program = 0;
  std::optional<Ending> m_ending;
  int m_stop_signal = 0;
};

}  // namespace

Foreground::Foreground() : m_guardian(getppid()) {
  adopt_orphans();
  // A task of another copysim, such as a sweep's point, has that one for its guardian.
  int death_signal = 0;
  if (prctl(PR_GET_PDEATHSIG, &death_signal) == 0 && death_signal == SIGTERM) return;

  std::signal(SIGCHLD, SIG_DFL);
  const sigset_t signals = watched_signals();
  sigset_t usual;
  pthread_sigmask(SIG_BLOCK, &signals, &usual);

  const std::vector<Descendant> others = descendants();
  m_guardian = getpid();
  const pid_t worker = fork();
  if (worker < 0) throw std::system_error(errno, std::generic_category(), "cannot fork");
  if (worker > 0) guard(worker, signals, others);
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  adopt_orphans();
}

Ending Foreground::run(const std::vector<std::string>& command,
                       const std::vector<std::string>& environment, const Hooks& hooks) const {
  Watch watch(m_guardian, hooks);
  const Ending ending = watch.run(spawn(command, environment, SIGKILL));
  // A signal to the whole group comes a second time from the guardian, and must not cost the
  // results.
  const sigset_t signals = watched_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return ending;
}

}  // namespace copysim::cli
