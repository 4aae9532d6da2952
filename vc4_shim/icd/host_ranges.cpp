#include "vc4_shim/icd/host_ranges.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace copysim::opencl {
namespace {

std::size_t hash_of(const HostRanges::Rows& rows) {
  std::size_t hash = 0;
  for (const std::string_view row : rows) hash = hash * 31 + std::hash<std::string_view>{}(row);
  return hash;
}

Address begin_of(const HostRanges::Watch& watch) { return address_of(watch.rows.front().data()); }
Address end_of(const HostRanges::Watch& watch) {
  return address_of(watch.rows.back().data()) + watch.rows.back().size();
}

}  // namespace

std::shared_ptr<HostRanges::Watch> HostRanges::watch(Rows rows) {
  const std::size_t hash = hash_of(rows);
  auto watch = std::make_shared<Watch>(Watch{std::move(rows), hash});
  if (m_watches.empty()) m_longest = 0;
  m_longest = std::max(m_longest, end_of(*watch) - begin_of(*watch));
  m_watches.emplace(begin_of(*watch), watch);
  return watch;
}

bool HostRanges::was_changed(Watch& watch) {
  if (std::exchange(watch.is_over, true)) return false;
  auto entry = m_watches.lower_bound(begin_of(watch));
  while (entry->second.get() != &watch) ++entry;
  m_watches.erase(entry);
  return hash_of(watch.rows) != watch.hash;
}

void HostRanges::note_write(Address begin, Address end) {
  auto entry = m_watches.lower_bound(begin - std::min(begin, m_longest));
  while (entry != m_watches.end() && entry->first < end) {
    entry->second->is_over = end_of(*entry->second) > begin;
    entry = entry->second->is_over ? m_watches.erase(entry) : std::next(entry);
  }
}

}  // namespace copysim::opencl
