#pragma once

#include <array>
#include <deque>
#include <map>
#include <span>
#include <string>

#include "traces/recent_events.h"

namespace copysim::traces {

/// Walks the dependencies of one process once, as its records arrive.
///
/// A thread's record follows the thread's last one, the threads that woke it, and for a wait its
/// causes. An operation follows its call and its causes. Each starts at the latest of those
/// moments, and the time from there to its end is its own, which goes to its site. A `Moment`
/// carries the sums along, so the one at which the process ends has every site's gain and the
/// critical path. Nothing is timed again: each step keeps its recorded length, except that a copy
/// is shortened by the removal of one with which it shared a PCIe link.
class DependencyGraph {
 public:
  /// Time that a site's copies took, without any waiting behind other work.
  struct CopySpan {
    SiteIndex site{};
    Time called{};
    Time start{};
    Time end{};
  };

  /// Returns the spans that the record adds, which last until the next one.
  std::span<const CopySpan> add(const Event& event, const SiteTable& sites);
  /// The process's exit, or the latest moment of one that was killed.
  [[nodiscard]] Moment end() const;

 private:
  struct ThreadProgress {
    Moment now;
    Time last_record{};  ///< The end of its last call, wait or copy.
    bool is_handler = false;
    HipCallId hip_call{};     ///< That of its last record.
    Time first_in_call{};     ///< The start of its first record in that call.
    SignalId timed_out_on{};  ///< If its last record was a wait that timed out.
    Time timed_out_at{};
    SiteIndex timed_out_for{};  ///< The site whose copy it was waiting for.
  };

  struct LinkUse {
    EventId operation{};
    std::size_t unit = 0;
    SiteIndex site{};
    Time start{};
    Time end{};
  };

  struct SignalUse {
    SignalId signal{};
    SiteIndex site{};
  };

  void add_record(const Thread& thread);
  void add_record(const Call& call);
  void add_record(const Wait& wait);
  void add_record(const HipCall& call);
  void add_record(const Operation& operation);
  void add_record(const Exit& exit);
  void add_record(const auto& /*other*/) {}

  ThreadProgress& progress_of(ThreadId thread);
  static void end_timeout(ThreadProgress& thread);
  void follow_wakers(ThreadProgress& thread, const std::optional<HostActivity>& before);
  void reach(ThreadProgress& thread, Time start, const Attribution& by);
  void spend(Moment& moment, Time until, SiteIndex site, bool is_copying, Time called);
  void spend_in_call(ThreadProgress& thread, Time until, const Attribution& by);
  void share_links(const Operation& operation, RecentEvents::Entry& entry);
  std::size_t unit_number(std::string_view unit);

  const SiteTable* m_sites = nullptr;
  std::map<ThreadId, ThreadProgress> m_threads;
  RecentEvents m_recent;
  std::vector<std::string> m_units;
  std::map<std::string, std::deque<LinkUse>, std::less<>> m_link_uses;
  std::array<SignalUse, 256> m_signal_uses{};
  std::optional<Moment> m_exit;
  Moment m_operation;  ///< The end of the latest one.
  std::vector<CopySpan> m_spans;
};

}  // namespace copysim::traces
