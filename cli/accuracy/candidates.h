#pragma once

#include <span>

#include "cli/accuracy/measurement.h"

namespace copysim::accuracy {

/// A key that a fit may change.
struct Candidate {
  std::string_view key;
  /// The size of a large change, where the value itself is smaller than this.
  double least_scale = 0;
  /// The key is left alone unless a row is of this sort, so that it cannot stand in for another.
  bool (*evidence)(const Experiment&) = [](const Experiment&) { return true; };
  /// Whether it has no effect at all until it is low enough.
  bool is_limit = false;
};

/// Where two have the same effect, the earlier takes it.
std::span<const Candidate> candidates();

}  // namespace copysim::accuracy
