#include "checker/stream_races.h"

namespace copysim::checker {

void StreamRaces::add_buffer(AddressRange range) {
  remove_buffers(range);
  m_buffers.emplace(range.end, range);
  m_history.erase_within(range, [](const AccessRecord&) { return true; });
}

void StreamRaces::remove_buffers(AddressRange range) {
  auto buffer = m_buffers.upper_bound(range.begin);
  while (buffer != m_buffers.end() && buffer->second.begin < range.end) {
    buffer = m_buffers.erase(buffer);
  }
}

bool StreamRaces::is_in_buffer(Address address) const {
  const auto buffer = m_buffers.upper_bound(address);
  return buffer != m_buffers.end() && buffer->second.contains(address);
}

void StreamRaces::check_device(const AccessRecord& access) {
  const StreamWork& work = *access.actor.stream_work;
  const auto on_conflict = [&](const AccessRecord& earlier, const AccessRecord& later,
                               Address first_shared) {
    // Calls from two threads can reach a stream in the opposite order to that in which they began.
    if (earlier.actor.stream_work->clock.knows(later.epoch)) return;
    if (is_in_buffer(first_shared)) m_report(earlier, later, first_shared);
  };
  m_history.check_and_add({.bytes = access.bytes.copy(),
                           .access = access.access,
                           .epoch = work.epoch,
                           .actor = access.actor,
                           .through = access.through,
                           .shift = access.shift,
                           .is_flag = access.is_flag},
                          work.clock, std::cref(on_conflict));
}

void StreamRaces::check_host(const AccessRecord& access, const VectorClock& clock) {
  if (is_in_buffer(access.bytes.bounds().begin)) m_history.check(access, clock, m_report);
}

}  // namespace copysim::checker
