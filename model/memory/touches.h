#pragma once

#include <list>

#include "model/memory/address_space.h"
#include "model/memory/byte_set.h"

namespace copysim::model {

/// Exactly which bytes one operation has read and written. They are known by where they really
/// are, as `Allocation::data_at` gives it, so that two locks of one buffer meet.
struct Touches {
  struct Entry {
    Allocation allocation;
    Access access{};
    ByteSet bytes;
  };

  /// The reference lasts as long as this object.
  ByteSet& of(const Allocation& allocation, Access access) {
    for (Entry& entry : entries) {
      if (entry.allocation.id == allocation.id && entry.access == access) return entry.bytes;
    }
    return entries.emplace_back(Entry{allocation, access}).bytes;
  }

  std::list<Entry> entries;
  /// Set for a kernel that may order itself against others through memory: one that fences, loads
  /// past its caches, or makes atomic accesses to memory that is not its GPU's.
  bool synchronises = false;
};

}  // namespace copysim::model
