#pragma once

#include <map>
#include <ostream>
#include <unordered_set>

#include "traces/records.h"

namespace copysim::traces {

/// Streams the asynchronous copies of one process as rocprofv3's memory copy trace, and sums them
/// up as its statistics.
class RocprofWriter {
 public:
  /// Agents are numbered as HSA lists them, with the `cpus` first.
  RocprofWriter(std::ostream& trace, std::uint32_t cpus);

  void add(const Event& event);
  void write_statistics(std::ostream& out) const;

 private:
  struct Durations {
    std::uint64_t count = 0;
    Time total{};
    Time shortest = never;
    Time longest{};
    long double squares = 0;
  };

  void add_copy(const Operation& copy);

  std::ostream& m_trace;
  std::uint32_t m_cpus;
  std::unordered_set<EventId> m_copy_calls;
  std::map<std::string_view, Durations> m_statistics;
};

}  // namespace copysim::traces
