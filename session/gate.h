#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <ctime>

namespace copysim::session {

/// Lets one sleeping thread through each time that it is opened. It is a bare futex, because
/// libc's waits are cancellation points, and a thread must not be cancelled in the scheduler.
class Gate {
 public:
  void open() {
    m_open.store(1, std::memory_order_release);
    syscall(SYS_futex, &m_open, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
  }

  void pass() {
    while (!take()) sleep(nullptr);
  }

  void pass_or_wait(const timespec& at_most) {
    if (!take()) sleep(&at_most);
  }

 private:
  bool take() { return m_open.exchange(0, std::memory_order_acquire) != 0; }
  void sleep(const timespec* at_most) {
    syscall(SYS_futex, &m_open, FUTEX_WAIT_PRIVATE, 0, at_most, nullptr, 0);
  }

  std::atomic<int> m_open = 0;
};

}  // namespace copysim::session
