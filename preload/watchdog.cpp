#include "preload/watchdog.h"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <thread>

#include "preload/task_state.h"

namespace copysim::preload {
namespace {

using namespace std::chrono_literals;

constexpr timespec tick{0, 1'000'000};
/// Simulated time stands still this long for a pipe or a child process, so that a brief wait for
/// one leaves no mark.
constexpr std::uint32_t grace_ticks = 200;
constexpr std::uint32_t ticks_between_retries = 20;
constexpr std::uint32_t ticks_before_hang = 200;
constexpr Time cpu_between_samples = 500us;
/// A loop that counts as it spins looks like work. Others get to run after this much of it.
constexpr Time longest_cpu_slice = 5s;

Scheduler* sampled_scheduler = nullptr;

int sample_signal() { return SIGRTMAX - 1; }

/// A thread whose registers keep taking values that they had before is getting nowhere.
class SpinDetector {
 public:
  bool is_spinning(const mcontext_t& registers) {
    const auto hash = [](const void* bytes, std::size_t size) {
      return std::hash<std::string_view>{}({static_cast<const char*>(bytes), size});
    };
    const std::size_t state = hash(registers.gregs, REG_RIP * sizeof(greg_t)) ^
                              hash(registers.fpregs->_xmm, sizeof registers.fpregs->_xmm);
    if (std::ranges::count(m_recent, state) != 0) return ++m_repeats >= repeats_needed;
    m_repeats = 0;
    m_recent.at(m_samples++ % m_recent.size()) = state;
    return false;
  }

 private:
  static constexpr std::uint32_t repeats_needed = 4;

  std::array<std::size_t, 32> m_recent{};
  std::size_t m_samples = 0;
  std::uint32_t m_repeats = 0;
};

/// Only the holder of the turn is sampled, so one detector serves all threads.
constinit SpinDetector spin_detector;

}  // namespace

Watchdog::Watchdog(Scheduler& scheduler) : m_scheduler(scheduler) {
  sampled_scheduler = &scheduler;
  struct sigaction action {};
  action.sa_sigaction = on_sample;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(sample_signal(), &action, nullptr);

  // The program's signals must never be delivered to this thread.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread([this] { run(); }).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Watchdog::run() {
  simulator_depth = 1;
  m_scheduler.m_watchdog_task = gettid();
  while (true) {
    m_scheduler.m_watchdog_gate.pass_or_wait(tick);
    const std::uint64_t returns = m_scheduler.m_returns.load(std::memory_order_relaxed);
    const bool moved = std::exchange(m_returns_seen, returns) != returns;
    if (moved) {
      m_idle_ticks = m_sleeping_ticks = 0;
      m_stalled_at_cpu.reset();
    }

    Thread* holder = m_scheduler.m_holder.load(std::memory_order_acquire);
    if (holder == nullptr) {
      keep_idle_turn();
    } else if (!moved && holder->state == Thread::State::in_program &&
               (m_scheduler.m_holder_delays_others || m_scheduler.m_has_arrivals)) {
      inspect(*holder);
    }
  }
}

void Watchdog::keep_idle_turn() {
  // A released thread may have stored to a signal, or opened a lock, with no hook to tell of it.
  m_scheduler.m_context.watch.recheck();
  if (++m_idle_ticks % ticks_between_retries == ticks_between_retries / 2) {
    for (Thread* thread : m_scheduler.m_threads) {
      if (thread->parked_on != nullptr && thread->wake_at == never) {
        m_scheduler.make_ready(*thread, m_scheduler.now(), Wakeup::look_again);
      }
    }
  }
  if (Thread* next = m_scheduler.choose_next()) {
    m_scheduler.hand_over(next);
  } else if (m_idle_ticks % ticks_between_retries == 0 && m_scheduler.unseen_threads_may_act()) {
    m_idle_ticks = 0;
  } else if (m_idle_ticks >= ticks_before_hang) {
    const auto is_the_programs = [](const Thread* thread) { return thread->role == Role::program; };
    // With `main` gone through pthread_exit, only our own threads keep the process alive.
    if (std::ranges::none_of(m_scheduler.m_threads, is_the_programs)) {
      std::fflush(nullptr);
      _exit(0);
    }
    m_scheduler.report_hang();
  }
}

void Watchdog::inspect(Thread& holder) {
  const pid_t task = holder.task;
  const TaskState state = state_of(task);
  if (state == TaskState::running) {
    m_sleeping_ticks = 0;
    const Time cpu = cpu_time_of(task);
    if (!m_stalled_at_cpu) m_stalled_at_cpu = m_sampled_at_cpu = cpu;
    if (cpu - *m_stalled_at_cpu > longest_cpu_slice) {
      release(holder);
    } else if (cpu - m_sampled_at_cpu >= cpu_between_samples &&
               !holder.sample_pending.exchange(true)) {
      m_sampled_at_cpu = cpu;
      tgkill(getpid(), task, sample_signal());
    }
    return;
  }

  const bool brief = state == TaskState::waiting_for_the_world && !m_world_has_been_slow;
  if (++m_sleeping_ticks < (brief ? grace_ticks : 2)) return;
  m_world_has_been_slow |= brief;
  release(holder);
}

void Watchdog::release(Thread& holder) {
  auto expected = Thread::State::in_program;
  if (!holder.state.compare_exchange_strong(expected, Thread::State::released)) return;
  m_sleeping_ticks = 0;
  m_stalled_at_cpu.reset();
  holder.released_at_step = m_scheduler.m_steps;
  m_scheduler.m_holder = nullptr;
  keep_idle_turn();
}

void Watchdog::on_sample(int /*signal*/, siginfo_t* /*info*/, void* context) {
  Scheduler& scheduler = *sampled_scheduler;
  Thread* thread = Scheduler::caller();
  if (thread == nullptr) return;
  if (simulator_depth == 0 && thread->state == Thread::State::in_program &&
      spin_detector.is_spinning(static_cast<ucontext_t*>(context)->uc_mcontext)) {
    const Turn turn;
    scheduler.mark_unrepeatable("a thread spun on plain memory, and was found by sampling");
    scheduler.skip_to_next_event();
  }
  thread->sample_pending = false;
}

}  // namespace copysim::preload
