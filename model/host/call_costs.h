#pragma once

#include "events/records.h"
#include "model/machine/machine.h"

/// What the host's calls cost, for our runtime, for real ROCr's driver and for replay alike. Each
/// call costs `Host::call` besides, and each doorbell `Host::submit`.
namespace copysim::model {

/// Of an allocation.
inline Time time_to_acquire(const machine::Host& host, events::MemoryKind kind,
                            AddressRange range) {
  return kind == events::MemoryKind::device ? host.allocate : host.pin.over(range);
}

inline Time time_to_release(const machine::Host& host, events::MemoryKind kind,
                            AddressRange range) {
  return kind == events::MemoryKind::device ? host.allocate : host.unpin.over(range);
}

/// Of pinning the program's own memory, of which `known_pages` have been pinned before.
inline Time time_to_pin(const machine::Machine& machine, machine::RocmRelease release,
                        AddressRange range, std::uint64_t known_pages) {
  const machine::PagedCost& pin = machine.host.pin;
  if (!release.keeps_registrations()) return pin.over(range);
  const std::uint64_t pages = range.whole_pages().size().count() / page_size.count();
  if (known_pages >= pages) return machine.rocm.repin;
  const auto new_pages = static_cast<std::int64_t>(pages - known_pages);
  return pin.fixed + (pin.per_page + machine.rocm.register_page) * new_pages;
}

inline Time time_to_unpin(const machine::Machine& machine, machine::RocmRelease release,
                          AddressRange range) {
  return release.keeps_registrations() ? Time::zero() : machine.host.unpin.over(range);
}

/// What HIP's own code takes over the calls that `activity` counts.
inline Time time_in_hip(const machine::HipCosts& costs, const events::HostActivity& activity) {
  const auto count = [](const std::optional<std::uint64_t>& calls) {
    return static_cast<std::int64_t>(calls.value_or(0));
  };
  return costs.call * count(activity.hip_calls) + costs.copy * count(activity.hip_copies) +
         costs.launch * count(activity.hip_launches) + costs.event * count(activity.hip_events);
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
