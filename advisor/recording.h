#pragma once

#include <deque>
#include <filesystem>

#include "model/replay/step_reader.h"

namespace copysim::advisor {

/// The ids from `first` up to, but without, `last`.
struct EventRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

/// The records of part of a process, in memory. Their ids are numbered anew, so that a late part
/// takes no more room than an early one.
class Recording final : public replay::StepSource {
 public:
  explicit Recording(const replay::MachineCosts& costs)
      : machine(costs), index(&costs, costs, INT32_MAX) {}

  traces::Event event(replay::PackedPosition position) override {
    return records.at(position.offset);
  }
  /// Throws InputError if the records cannot be replayed.
  void finish();

  const replay::MachineCosts& machine;
  std::deque<traces::Event> records;
  replay::Index index;
  std::map<traces::SiteId, const traces::Site*> sites;
  std::string_view hip_release;
};

/// Reads a process's log as far as the ranges need, which must be in order. Each recording has the
/// calls and waits of its range, what they submitted, and the sites and allocations that they name.
std::deque<Recording> read_recordings(const std::filesystem::path& log,
                                      const std::vector<EventRange>& ranges,
                                      const replay::MachineCosts& machine);

}  // namespace copysim::advisor
