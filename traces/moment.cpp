#include "traces/moment.h"

#include <algorithm>

namespace copysim::traces {
namespace {

constexpr std::size_t most_shares = 512;

}  // namespace

void Moment::charge(SiteIndex site, Time exposed, Time critical) {
  if (site == SiteIndex::unknown) return;
  auto share = std::ranges::lower_bound(m_shares, site, {}, &Share::site);
  if (share == m_shares.end() || share->site != site) {
    if (m_shares.size() == most_shares) {
      m_shares.erase(std::ranges::min_element(
          m_shares, {}, [](const Share& each) { return each.exposed + each.critical; }));
    }
    share = m_shares.insert(std::ranges::lower_bound(m_shares, site, {}, &Share::site), {site});
  }
  share->exposed += exposed;
  share->critical += critical;
}

void Moment::wait_for(const Moment& other) {
  if (other.m_at <= m_at) return limit_by(m_at - other.m_at, other.m_shares);
  // Reusing one buffer keeps allocation out of a path that every record takes.
  static thread_local std::vector<Share> earlier;
  earlier.swap(m_shares);
  m_shares = other.m_shares;
  limit_by(other.m_at - m_at, earlier);
  m_at = other.m_at;
}

void Moment::limit_by(Time slack, const std::vector<Share>& other) {
  auto rival = other.begin();
  for (Share& share : m_shares) {
    if (share.exposed <= slack) continue;
    while (rival != other.end() && rival->site < share.site) ++rival;
    const bool moves_too = rival != other.end() && rival->site == share.site;
    share.exposed = std::min(share.exposed, slack + (moves_too ? rival->exposed : Time::zero()));
  }
}

}  // namespace copysim::traces
