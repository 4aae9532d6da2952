#pragma once

#include <span>

#include "cli/accuracy/measurement.h"

namespace copysim::accuracy {

/// A key that a fit may change.
struct Candidate {
  std::string key;
  /// What is physically plausible. `usual` is a round figure for a machine of which nothing is
  /// known.
  double lowest = 0;
  double usual = 0;
  double highest = 0;
  /// The key is left alone unless a row is of this sort, so that it cannot stand in for another.
  bool (*evidence)(const Experiment&) = [](const Experiment&) { return true; };

  /// Whether times go with its inverse.
  [[nodiscard]] bool is_rate() const;
  /// False where the row need not be run again to see what the key does.
  [[nodiscard]] bool may_affect(const Measurement& row) const;
};

/// Where two have the same effect, the earlier takes it.
std::span<const Candidate> candidates();

}  // namespace copysim::accuracy
