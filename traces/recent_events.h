#pragma once

#include <map>
#include <vector>

#include "traces/moment.h"

namespace copysim::traces {

/// The ends of the events that a later record may name as its cause, in bounded memory. It keeps
/// the latest few thousand. Of older ones it keeps the submissions whose work is not done, and the
/// last operation of each unit and of each signal.
class RecentEvents {
 public:
  struct Entry {
    EventId id{};
    Moment end;
    SiteIndex copier{};  ///< Its site, if it is a transfer.
    bool awaits_work = false;
    std::size_t unit = 0;  ///< An operation's, counted from 1.
    SignalId signal{};     ///< What an operation decremented.
  };

  /// The caller sets `end`.
  Entry& add(EventId id) {
    if (m_ring.empty()) m_ring.resize(ring_size);
    Entry& entry = m_ring[number(id) % ring_size];
    if (entry.awaits_work) m_submissions[entry.id] = entry;
    if (m_submissions.size() > most_submissions) m_submissions.erase(m_submissions.begin());
    if (entry.unit != 0) keep(entry, m_by_unit, entry.unit);
    if (entry.signal != SignalId::none) keep(entry, m_by_signal, number(entry.signal));
    entry = {.id = id, .end = std::move(entry.end)};
    return entry;
  }

  /// `unit` is that of the operation which asks, if any.
  Entry* find(const Cause& cause, std::size_t unit = 0) {
    if (cause.event == EventId::none) return nullptr;
    const auto look = [&](std::vector<Entry>& entries, std::size_t index) {
      return index < entries.size() && entries[index].id == cause.event ? &entries[index] : nullptr;
    };
    if (Entry* entry = look(m_ring, number(cause.event) % ring_size)) return entry;
    if (Entry* entry = look(m_by_signal, number(cause.signal) % ring_size)) return entry;
    if (Entry* entry = look(m_by_unit, unit % ring_size)) return entry;
    const auto submission = m_submissions.find(cause.event);
    return submission == m_submissions.end() ? nullptr : &submission->second;
  }

 private:
  static constexpr std::size_t ring_size = 1 << 11;
  static constexpr std::size_t most_submissions = 1 << 14;

  static void keep(const Entry& entry, std::vector<Entry>& entries, std::size_t key) {
    key %= ring_size;
    if (key >= entries.size()) entries.resize(key + 1);
    if (entries[key].end.at() <= entry.end.at()) entries[key] = entry;
  }

  std::vector<Entry> m_ring;
  std::vector<Entry> m_by_unit;
  std::vector<Entry> m_by_signal;
  std::map<EventId, Entry> m_submissions;
};

}  // namespace copysim::traces
