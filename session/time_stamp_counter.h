#pragma once

#include <ucontext.h>

#include <optional>

#include "model/machine/machine.h"

namespace copysim::session {

class Scheduler;

/// Makes `rdtsc` and `rdtscp` follow simulated time, by trapping them. The counter goes on from its
/// real reading at its real rate, so a timer that was calibrated beforehand stays right.
class TimeStampCounter {
 public:
  /// Traps on the calling thread, too. It must last as long as the process.
  TimeStampCounter(Scheduler& scheduler, const machine::Host& host);

  /// Does nothing until there is a counter. New threads inherit it.
  static void trap_on_this_thread();

 private:
  /// The real counter and the real clock, at one moment.
  struct Reading {
    static Reading now();

    std::uint64_t ticks = 0;
    Time time{};
  };

  bool on_fault(ucontext_t& context);
  std::uint64_t simulated_ticks();
  [[nodiscard]] std::uint64_t measure_megahertz() const;

  Scheduler& m_scheduler;
  Time m_cost_of_read;
  Reading m_start = Reading::now();
  std::optional<std::uint64_t> m_megahertz;
};

}  // namespace copysim::session
