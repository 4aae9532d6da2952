#pragma once

#include <cstdint>
#include <unordered_map>

#include "common/units.h"

namespace copysim::session {

/// Notices a program that keeps asking something whose answer changes in real time. How often it
/// has to ask, and so its simulated time, may then differ in every run.
class PollDetector {
 public:
  /// The calling thread sleeps or yields.
  static void note_pause();

  /// A thread polls a file if it looks again and again with pauses between, or keeps failing while
  /// simulated time passes. One that merely reads its input several times does neither.
  bool polls_file(std::size_t key, bool succeeded, Time now);

  /// Reading it for the two ends of an interval is not polling. Reading it in a loop may be.
  bool polls_cpu_time(const void* caller) { return ++m_cpu_time_reads[caller] > most_repeats; }

 private:
  static constexpr std::uint32_t most_repeats = 2;

  struct FileChecks {
    Time latest{};
    std::uint64_t pauses = 0;
    std::uint32_t repeats = 0;
  };

  std::unordered_map<std::size_t, FileChecks> m_files;
  std::unordered_map<const void*, std::uint64_t> m_cpu_time_reads;
};

}  // namespace copysim::session
