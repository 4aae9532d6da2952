#pragma once

#include "events/records.h"
#include "model/machine/machine.h"

/// What the host's calls cost, for our runtime, for real ROCr's driver and for replay alike. Each
/// call costs `Host::call` besides, and each doorbell `Host::submit`.
namespace copysim::model {

/// Of an allocation or a pin. Only a pin's range need say where it starts.
inline Time time_to_acquire(const machine::Host& host, events::MemoryKind kind,
                            AddressRange range) {
  return kind == events::MemoryKind::device ? host.allocate : host.pin.over(range);
}

inline Time time_to_release(const machine::Host& host, events::MemoryKind kind,
                            AddressRange range) {
  return kind == events::MemoryKind::device ? host.allocate : host.unpin.over(range);
}

/// Waits that follow each other closely are one synchronisation, and only the first pays.
inline Time time_to_begin_wait(const machine::Host& host, Time since_last_wait) {
  return since_last_wait < Time{500} ? Time::zero() : host.wait;
}

/// How long a thread takes to notice a signal that it has awaited for so long.
inline Time time_to_wake(const machine::Host& host, Time waited, bool may_sleep) {
  // ROCr spins this long in a blocking wait before it sleeps.
  constexpr Time spin_before_sleep = std::chrono::microseconds{200};
  return may_sleep && waited > spin_before_sleep ? host.wake_sleeping : host.wake_spinning;
}

}  // namespace copysim::model
