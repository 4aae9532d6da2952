#include "model/host/registered_pages.h"

#include <algorithm>

namespace copysim::model {

std::uint64_t RegisteredPages::add(AddressRange range) {
  const AddressRange pages = range.whole_pages();
  if (pages.size() == Bytes{}) return 0;
  const std::scoped_lock lock(m_mutex);
  m_was_used = true;
  const Bytes known = cut_out(pages);
  m_ranges[pages.end] = pages.begin;
  return known.count() / page_size.count();
}

void RegisteredPages::remove(AddressRange range) {
  const std::scoped_lock lock(m_mutex);
  cut_out(range.whole_pages());
}

Bytes RegisteredPages::cut_out(AddressRange pages) {
  Bytes found;
  auto next = m_ranges.upper_bound(pages.begin);
  while (next != m_ranges.end() && next->second < pages.end) {
    const auto [end, begin] = *next;
    found += Bytes{std::min(end, pages.end) - std::max(begin, pages.begin)};
    next = m_ranges.erase(next);
    if (begin < pages.begin) m_ranges[pages.begin] = begin;
    if (end > pages.end) m_ranges[end] = pages.end;
  }
  return found;
}

}  // namespace copysim::model
