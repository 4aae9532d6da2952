#include "model/host/cache.h"

#include <algorithm>

namespace copysim::model {
namespace {

constexpr std::size_t most_entries = 64;

/// Pages fall unevenly on a cache's sets, so misses begin before it is full and hits go on after.
constexpr double misses_begin = 0.9;
constexpr double hits_end = 2;

Bytes overlap(AddressRange a, AddressRange b) {
  const Address begin = std::max(a.begin, b.begin);
  const Address end = std::min(a.end, b.end);
  return Bytes{begin < end ? end - begin : 0};
}

double miss_share(Bytes distance, Bytes capacity) {
  if (capacity == Bytes{}) return 1;
  const double fullness = distance.as_double() / capacity.as_double();
  return std::clamp((fullness - misses_begin) / (hits_end - misses_begin), 0.0, 1.0);
}

FractionalTime blend(FractionalTime from, FractionalTime to, double share) {
  return from + (to - from) * share;
}

}  // namespace

FractionalTime Cache::copy(AddressRange read, AddressRange written) {
  const bool streams = m_host.streaming_from > Bytes{} && written.size() >= m_host.streaming_from;
  const FractionalTime time = streams ? written.size() / m_host.streaming_copy
                                      : m_host.read_share * time_to_copy(read, written) +
                                            (1 - m_host.read_share) * time_to_copy(written, read);

  // The sides go through together, so a long copy leaves the end of each in the core's cache.
  const auto tail_of = [this](AddressRange side) {
    return side.end - std::min(side.size().count(), m_host.cache.count() / 2);
  };
  for (const AddressRange side : {read, written}) touch({side.begin, tail_of(side)});
  for (const AddressRange side : {read, written}) touch({tail_of(side), side.end});
  tidy();
  return time;
}

Time Cache::evict(AddressRange range) {
  split_at(range);
  Bytes above;
  Bytes snooped;
  for (Entry& entry : m_entries) {
    const Bytes size = entry.range.size();
    if (overlap(entry.range, range) > Bytes{} && !entry.taken) {
      entry.taken = true;
      snooped += std::min(size, m_host.cache - std::min(above, m_host.cache));
    }
    above += size;
  }
  tidy();
  return nearest(FractionalTime{m_host.snoop_ns_per_kib * snooped.as_double() / 1024});
}

/// As if both sides of the copy were where this one is.
FractionalTime Cache::time_to_copy(AddressRange side, AddressRange other_side) const {
  FractionalTime time{};
  Bytes unseen = side.size();
  Bytes above = other_side.size();
  for (const Entry& entry : m_entries) {
    if (const Bytes held = overlap(entry.range, side); held > Bytes{}) {
      time += time_at(held, above + Bytes{entry.range.end - side.begin}, entry.taken);
      unseen -= held;
    }
    above += entry.range.size() - overlap(entry.range, other_side);
  }
  return time + unseen / m_host.uncached_copy;
}

/// `distance` is how much has been touched between two uses of a byte.
FractionalTime Cache::time_at(Bytes size, Bytes distance, bool taken) const {
  const FractionalTime near = blend(size / m_host.first_cache.copy, size / m_host.cached_copy,
                                    miss_share(distance, m_host.first_cache.size));
  const FractionalTime far = blend(size / m_host.shared_cache.copy, size / m_host.uncached_copy,
                                   miss_share(distance, m_host.shared_cache.size));
  return blend(blend(near, far, taken ? m_host.device_penalty : 0), far,
               miss_share(distance, m_host.cache));
}

void Cache::touch(AddressRange range) {
  if (range.size() == Bytes{}) return;
  split_at(range);
  std::erase_if(m_entries,
                [&](const Entry& entry) { return overlap(entry.range, range) > Bytes{}; });
  m_entries.insert(m_entries.begin(), {range});
}

/// Afterwards each entry is wholly inside the range or wholly outside.
void Cache::split_at(AddressRange range) {
  for (const Address cut : {range.begin, range.end}) {
    const auto entry = std::ranges::find_if(m_entries, [cut](const Entry& each) {
      return each.range.begin < cut && cut < each.range.end;
    });
    if (entry == m_entries.end()) continue;
    const Entry newer{{cut, entry->range.end}, entry->taken};
    entry->range.end = cut;
    m_entries.insert(entry, newer);
  }
}

/// Joins the pieces of a stream, and forgets what no cache can still hold.
void Cache::tidy() {
  const double reach = hits_end * std::max(m_host.cache, m_host.shared_cache.size).as_double();
  std::size_t kept = 0;
  Bytes above;
  for (const Entry entry : m_entries) {
    if (above.as_double() >= reach || kept == most_entries) break;
    above += entry.range.size();
    Entry* newer = kept == 0 ? nullptr : &m_entries[kept - 1];
    if (newer != nullptr && newer->range.begin == entry.range.end && newer->taken == entry.taken) {
      newer->range.begin = entry.range.begin;
    } else {
      m_entries[kept++] = entry;
    }
  }
  m_entries.resize(kept);
}

}  // namespace copysim::model
