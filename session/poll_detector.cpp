#include "session/poll_detector.h"

#include "common/address.h"

namespace copysim::session {
namespace {

constexpr std::size_t most_files = 4096;

__thread std::uint64_t pauses_of_thread = 0;

}  // namespace

void PollDetector::note_pause() { ++pauses_of_thread; }

bool PollDetector::polls_file(std::size_t key, bool succeeded, Time now) {
  if (m_files.size() == most_files) m_files.clear();
  const auto [entry, is_first] = m_files.try_emplace(key ^ address_of(&pauses_of_thread));
  FileChecks& checks = entry->second;
  const bool has_waited = checks.pauses != pauses_of_thread || (!succeeded && checks.latest != now);
  checks = {now, pauses_of_thread, !is_first && has_waited ? checks.repeats + 1 : 0};
  return checks.repeats >= most_repeats;
}

}  // namespace copysim::session
