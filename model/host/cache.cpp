#include "model/host/cache.h"

#include <algorithm>

namespace copysim::model {
namespace {

constexpr std::size_t most_ranges = 64;

Bytes overlap(AddressRange a, AddressRange b) {
  const Address begin = std::max(a.begin, b.begin);
  const Address end = std::min(a.end, b.end);
  return Bytes{begin < end ? end - begin : 0};
}

}  // namespace

double Cache::held_share(AddressRange range) const {
  // A copy whose two sides do not fit pushes out each line before it comes to it.
  if (range.size() * 2 > m_capacity) return 0;
  Bytes held;
  for (const AddressRange other : m_held) held += overlap(range, other);
  return held.as_double() / range.size().as_double();
}

void Cache::touch(AddressRange range) {
  evict(range);
  m_held.push_front(range);

  Bytes room = m_capacity;
  auto kept = m_held.begin();
  for (; kept != m_held.end() && room > Bytes{}; ++kept) {
    kept->begin = kept->end - std::min(kept->size(), room).count();
    room -= kept->size();
  }
  m_held.erase(kept, m_held.end());
  if (m_held.size() > most_ranges) m_held.resize(most_ranges);
}

void Cache::evict(AddressRange range) {
  for (auto held = m_held.begin(); held != m_held.end();) {
    const AddressRange old = *held;
    if (overlap(old, range) == Bytes{}) {
      ++held;
      continue;
    }
    held = m_held.erase(held);
    if (range.end < old.end) held = m_held.insert(held, {range.end, old.end}) + 1;
    if (old.begin < range.begin) held = m_held.insert(held, {old.begin, range.begin}) + 1;
  }
}

}  // namespace copysim::model
