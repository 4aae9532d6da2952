#include "model/fabric/sharing.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <limits>

namespace copysim::model {

void share_fairly(std::span<const double> capacities, std::span<Claim* const> claims) {
  using boost::container::small_vector;
  small_vector<Claim*, 8> rising(claims.begin(), claims.end());
  small_vector<double, 32> spare(capacities.begin(), capacities.end());
  small_vector<double, 32> pull(capacities.size());

  while (!rising.empty()) {
    std::ranges::fill(pull, 0);
    for (const Claim* claim : rising) {
      for (const Demand& demand : claim->demands) pull[demand.channel] += demand.weight;
    }

    double level = std::numeric_limits<double>::infinity();
    for (Claim* claim : rising) {
      claim->rate = claim->ceiling;
      for (const Demand& demand : claim->demands) {
        claim->rate = std::min(claim->rate, spare[demand.channel] / pull[demand.channel]);
      }
      level = std::min(level, claim->rate);
    }

    // The tolerance settles ties together, so that rounding cannot starve one of them.
    const auto settled = std::remove_if(rising.begin(), rising.end(), [&](const Claim* claim) {
      if (claim->rate > level * (1 + 1e-9)) return false;
      for (const Demand& demand : claim->demands) {
        spare[demand.channel] -= claim->rate * demand.weight;
      }
      return true;
    });
    rising.erase(settled, rising.end());
  }
}

}  // namespace copysim::model
