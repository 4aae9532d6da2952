#pragma once

#include <cstdint>

#include "common/units.h"

namespace copysim {

/// A virtual address. The CPU and the GPUs share one address space.
using Address = std::uint64_t;

inline constexpr Bytes page_size = 4_KiB;

inline Address address_of(const volatile void* pointer) {
  return reinterpret_cast<Address>(pointer);
}

template <class T = void>
T* pointer_to(Address address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

constexpr std::uint64_t divide_up(std::uint64_t value, std::uint64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::uint64_t align_up(std::uint64_t value, Bytes alignment) {
  return divide_up(value, alignment.count()) * alignment.count();
}

constexpr std::uint64_t align_down(std::uint64_t value, Bytes alignment) {
  return value - value % alignment.count();
}

/// The addresses from `begin` up to, but not including, `end`.
struct AddressRange {
  Address begin = 0;
  Address end = 0;

  static constexpr AddressRange of(Address start, Bytes size) {
    return {start, start + size.count()};
  }
  [[nodiscard]] constexpr Bytes size() const { return Bytes{end - begin}; }
  [[nodiscard]] constexpr bool contains(Address address) const {
    return address >= begin && address < end;
  }
  [[nodiscard]] constexpr bool contains(Address address, Bytes length) const {
    return contains(address) && length.count() <= end - address;
  }
  [[nodiscard]] constexpr AddressRange whole_pages() const {
    return {align_down(begin, page_size), align_up(end, page_size)};
  }
};

}  // namespace copysim
