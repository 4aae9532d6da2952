#pragma once

#include <algorithm>
#include <cstdint>

#include "common/units.h"

namespace copysim::session {

/// Notices a program that polls for something which will never happen. After a long spell of
/// polling with nothing else going on, each poll is made to take longer than the last, so that any
/// time-out of the program's own expires. If hours pass that way, it is hung.
class StallMeter {
 public:
  /// Roughly the wall time that a step takes, so that all loops are caught about as soon.
  enum class Effort : std::uint32_t { poll = 1, pause = 200, spin = 5000 };

  void note_progress(Time now) { *this = StallMeter{now}; }

  /// Returns the time to add to this step.
  Time note_idle_step(Effort effort, Time now) {
    if (m_steps_until_poll_is_stale != 0) --m_steps_until_poll_is_stale;
    m_effort += static_cast<std::uint32_t>(effort);
    if (m_effort < patience) return Time::zero();
    m_hurried_steps += effort == Effort::spin ? 10 : 1;
    return std::min<Time>((now - m_since) / 1000, std::chrono::seconds{1});
  }

  void note_signal_poll() { m_steps_until_poll_is_stale = steps_between_polls; }
  /// A program that looked at a signal once, and has only slept since, is not polling it.
  [[nodiscard]] bool is_polling_signal() const { return m_steps_until_poll_is_stale != 0; }
  [[nodiscard]] bool is_hopeless() const { return m_hurried_steps >= hurried_steps; }

  explicit StallMeter(Time since = {}) : m_since(since) {}

 private:
  static constexpr std::uint64_t patience = 20'000'000;
  static constexpr std::uint64_t hurried_steps = 20'000;
  static constexpr std::uint32_t steps_between_polls = 1000;

  Time m_since;
  std::uint64_t m_effort = 0;
  std::uint64_t m_hurried_steps = 0;
  std::uint32_t m_steps_until_poll_is_stale = 0;
};

}  // namespace copysim::session
