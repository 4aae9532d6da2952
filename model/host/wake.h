#pragma once

#include "model/machine/machine.h"

namespace copysim::model {

/// How long a thread takes to notice a signal that it has awaited for so long.
inline Time time_to_wake(const machine::Host& host, Time waited, bool may_sleep) {
  // ROCr spins this long in a blocking wait before it sleeps.
  constexpr Time spin_before_sleep = std::chrono::microseconds{200};
  return may_sleep && waited > spin_before_sleep ? host.wake_sleeping : host.wake_spinning;
}

}  // namespace copysim::model
