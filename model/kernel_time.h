#pragma once

#include <systemc>

#include "common/units.h"

namespace copysim::model {

// The platform sets the kernel's resolution to one nanosecond.

inline sc_core::sc_time to_kernel_time(Time time) {
  return sc_core::sc_time::from_value(static_cast<sc_dt::uint64>(time.count()));
}

inline Time from_kernel_time(const sc_core::sc_time& time) {
  return Time{static_cast<Time::rep>(time.value())};
}

}  // namespace copysim::model
