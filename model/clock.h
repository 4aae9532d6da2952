#pragma once

#include <algorithm>
#include <exception>

#include "common/units.h"

namespace sc_core {
class sc_event;
}

namespace copysim::model {

/// Simulated time, and the handle that turns the SystemC kernel. The kernel's own time lags behind
/// until an event is due, so that time in which the hardware does nothing is nearly free.
class Clock {
 public:
  [[nodiscard]] Time now() const { return m_now; }
  /// `never` if the hardware is idle.
  [[nodiscard]] Time next_event() const { return m_next_event; }

  /// Moves to the next event and runs all that happens then. Throws DeviceError.
  void run_next_event();
  /// Moves to a time no later than the next event.
  void skip_to(Time time) { m_now = std::max(m_now, time); }

  void notify_at(sc_core::sc_event& event, Time time);
  /// Carries an exception from a SystemC process out to whoever is turning the kernel.
  void fail(std::exception_ptr error);

 private:
  Time m_now{};
  Time m_next_event = never;
  std::exception_ptr m_error;
};

}  // namespace copysim::model
