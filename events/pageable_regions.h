#pragma once

#include <map>

#include "common/address.h"
#include "events/records.h"

namespace copysim::events {

/// Names pageable memory without its addresses. Ranges that overlap or touch share a region.
class PageableRegions {
 public:
  PageablePlace place_of(AddressRange range) {
    if (m_regions.size() > most_remembered) m_regions.clear();
    auto next = m_regions.lower_bound(range.begin);
    if (next == m_regions.end() || next->second.begin > range.end) {
      m_regions[range.end] = {range.begin, range.begin, ++m_count};
      return {m_count, 0};
    }
    Region joined = next->second;
    joined.begin = std::min(joined.begin, range.begin);
    Address end = range.end;
    for (; next != m_regions.end() && next->second.begin <= range.end;) {
      end = std::max(end, next->first);
      next = m_regions.erase(next);
    }
    m_regions[end] = joined;
    return {joined.id, static_cast<std::int64_t>(range.begin - joined.origin)};
  }

 private:
  static constexpr std::size_t most_remembered = 1 << 16;

  struct Region {
    Address begin = 0;
    Address origin = 0;
    std::uint64_t id = 0;
  };

  std::map<Address, Region> m_regions;  ///< By their ends.
  std::uint64_t m_count = 0;
};

}  // namespace copysim::events
