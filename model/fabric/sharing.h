#pragma once

#include <span>
#include <vector>

namespace copysim::model {

/// What one unit of a flow's progress takes from one channel.
struct Demand {
  std::size_t channel = 0;
  double weight = 0;
};

struct Claim {
  std::vector<Demand> demands;
  double ceiling = 0;  ///< The fastest that the flow can go by itself.
  double rate = 0;     ///< The result.
};

/// Gives the claims their max-min fair rates: all speed up together, and each stops at its ceiling
/// or when a channel that it uses is full.
void share_fairly(std::span<const double> capacities, std::span<Claim* const> claims);

}  // namespace copysim::model
