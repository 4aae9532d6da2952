#pragma once

#include <vector>

#include "common/address.h"
#include "model/machine/machine.h"

namespace copysim::model {

/// The CPU's caches, as the ranges that copies have touched, in order of use. Which level a byte
/// comes from depends on how much else has been touched since.
class Cache {
 public:
  explicit Cache(const machine::Host& host) : m_host(host) {}

  /// How long one core takes over a copy. A side that is not in host memory is empty.
  FractionalTime copy(AddressRange read, AddressRange written);
  /// A device reads or writes the range, which takes it from the core. Returns the device's delay.
  Time evict(AddressRange range);

 private:
  struct Entry {
    AddressRange range;
    bool taken = false;  ///< By a device, since the core last touched it.
  };

  [[nodiscard]] FractionalTime time_to_copy(AddressRange side, AddressRange other_side) const;
  [[nodiscard]] FractionalTime time_at(Bytes size, Bytes distance, bool taken) const;
  void touch(AddressRange range);
  void split_at(AddressRange range);
  void tidy();

  const machine::Host& m_host;
  std::vector<Entry> m_entries;  ///< Disjoint, most recent first. Within one, the end is newest.
};

}  // namespace copysim::model
