#pragma once

#include <algorithm>
#include <vector>

#include "traces/site_table.h"

namespace copysim::traces {

/// When something happened in a run, and what each site contributed to its happening no sooner.
class Moment {
 public:
  struct Share {
    SiteIndex site{};
    Time exposed{};   ///< How much earlier it would be if the site's copies took no time.
    Time critical{};  ///< The site's time on the longest chain that leads here.
  };

  [[nodiscard]] Time at() const { return m_at; }
  /// In the order of their sites.
  [[nodiscard]] const std::vector<Share>& shares() const { return m_shares; }

  /// Moves on by time that is no site's.
  void pass(Time until) { m_at = std::max(m_at, until); }
  /// Goes back over time that is no site's.
  void go_back(Time to) { m_at = std::min(m_at, to); }
  /// Gives a site time that has passed.
  void charge(SiteIndex site, Time exposed, Time critical);
  /// Becomes the later of the two. It can move earlier only as far as both can.
  void wait_for(const Moment& other);

 private:
  void limit_by(Time slack, const std::vector<Share>& other);

  Time m_at{};
  std::vector<Share> m_shares;
};

}  // namespace copysim::traces
