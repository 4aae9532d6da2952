#pragma once

#include <deque>

#include "common/address.h"

namespace copysim::model {

/// Which ranges the CPU's cache still holds from earlier copies. The least recently used go first.
class Cache {
 public:
  explicit Cache(Bytes capacity) : m_capacity(capacity) {}

  /// The share of `range` that a copy of its size will find in the cache.
  [[nodiscard]] double held_share(AddressRange range) const;
  void touch(AddressRange range);
  /// A device has read or written the range, which takes it out of the core's cache.
  void evict(AddressRange range);

 private:
  Bytes m_capacity;
  std::deque<AddressRange> m_held;  ///< Disjoint, most recent first.
};

}  // namespace copysim::model
