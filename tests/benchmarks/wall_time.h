#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

namespace copysim::testing {

/// libc's clocks are simulated here, so this asks the kernel.
template <class Action>
double wall_seconds_for(const Action& action) {
  const auto now = [] {
    timespec time{};
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
  };
  const double start = now();
  action();
  return now() - start;
}

}  // namespace copysim::testing
