#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "events/records.h"

namespace copysim::events {

/// Keeps what one thread does between its records, for the next of them to carry.
class ActivityCounter {
 public:
  void note_call() { ++m_calls; }
  void note_clock_read() { count(m_pending.clock_reads); }
  void note_poll() { count(m_pending.polls); }
  void note_hip_call(HipCallCount kind) { count(m_pending.*kind); }
  void note_yield() { count(m_pending.yields); }

  /// This thread goes on because of `other`, which started it, woke it or has ended.
  void follow(const ActivityCounter& other) {
    if (&other == this) return;
    follow(other.m_latest);
    for (const EventId event : other.m_pending.after) follow(event);
  }

  void follow(EventId event) {
    std::vector<EventId>& after = m_pending.after;
    if (event == EventId::none || event == m_latest || std::ranges::count(after, event) != 0)
      return;
    if (after.size() == most_followed) after.erase(after.begin());
    after.push_back(event);
  }

  /// For the thread's record `event`. Nothing if that record's own call is all there was.
  std::optional<HostActivity> close(EventId event) {
    m_latest = event;
    HostActivity done = std::exchange(m_pending, {});
    if (const std::uint64_t calls = std::exchange(m_calls, 0); calls != 1) done.calls = calls;
    if (done == HostActivity{}) return std::nullopt;
    return done;
  }

 private:
  static constexpr std::size_t most_followed = 64;

  static void count(std::optional<std::uint64_t>& counter) { counter = counter.value_or(0) + 1; }

  HostActivity m_pending;
  std::uint64_t m_calls = 0;
  EventId m_latest{};
};

}  // namespace copysim::events
