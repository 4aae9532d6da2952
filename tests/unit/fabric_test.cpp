#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>

#include "model/fabric/sharing.h"

namespace copysim::model {
namespace {

int between(int lowest, int highest) {
  return *rc::gen::resize(100, rc::gen::inRange(lowest, highest + 1));
}

/// Max-min fairness by its definition: nothing is overfull, and every flow is held either by its
/// ceiling or by a full channel on which no flow is faster.
TEST(Sharing, IsMaxMinFair) {
  EXPECT_TRUE(rc::check([] {
    std::vector<double> capacities(4);
    for (double& capacity : capacities) capacity = between(1, 100);
    std::vector<Claim> claims(between(1, 8));
    std::vector<Claim*> pointers;
    for (Claim& claim : claims) {
      claim.ceiling = between(1, 60);
      for (int count = between(0, 3); count > 0; --count) {
        claim.demands.push_back({static_cast<std::size_t>(between(0, 3)), between(1, 20) / 10.0});
      }
      pointers.push_back(&claim);
    }
    share_fairly(capacities, pointers);

    constexpr double slack = 1e-6;
    std::vector<double> used(capacities.size());
    std::vector<double> fastest(capacities.size());
    for (const Claim& claim : claims) {
      for (const auto [channel, weight] : claim.demands) {
        used[channel] += claim.rate * weight;
        fastest[channel] = std::max(fastest[channel], claim.rate);
        RC_ASSERT(used[channel] < capacities[channel] + slack);
      }
    }
    for (const Claim& claim : claims) {
      const bool has_bottleneck = std::ranges::any_of(claim.demands, [&](Demand demand) {
        return used[demand.channel] > capacities[demand.channel] - slack &&
               claim.rate > fastest[demand.channel] - slack;
      });
      RC_ASSERT(claim.rate <= claim.ceiling);
      RC_ASSERT(claim.rate > claim.ceiling - slack || has_bottleneck);
    }
  }));
}

}  // namespace
}  // namespace copysim::model
