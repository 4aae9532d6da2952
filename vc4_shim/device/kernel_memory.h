#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "events/records.h"
#include "vc4_shim/device/kernel_code.h"

namespace copysim::opencl {

/// What a program gave for one parameter. The parameter's kind says which fields count.
struct Argument {
  std::vector<std::byte> value;
  std::size_t local_size = 0;
  std::span<std::byte> buffer;
  std::span<std::byte> whole;  ///< The allocation that `buffer` is part of.
  events::AllocationId allocation{};
};

/// An argument's memory or a variable, for the length of one launch.
struct Region {
  DeviceAddress address = 0;
  std::uint32_t size = 0;
  Path path{};
  std::uint32_t vpm_row = 0;
  std::byte* data = nullptr;
  std::size_t qpu_stride = 0;  ///< Each QPU has its own copy of a private variable.
  Bytes read;
  Bytes written;

  [[nodiscard]] bool holds(DeviceAddress at, std::uint64_t length) const {
    return std::uint64_t{at - address} + length <= size;
  }
};

/// All the memory that one launch can reach, each piece with its exact bounds.
class KernelMemory {
 public:
  KernelMemory(const KernelCode& code, std::vector<Argument> arguments, std::uint32_t qpus);

  [[nodiscard]] const std::byte* argument_slots() const { return m_slots.data(); }

  [[nodiscard]] const Region& region(std::uint32_t number) const { return m_regions[number]; }

  /// Null if the access is out of bounds. Where the compiler knows which memory a pointer came
  /// from, an access that strays into other memory is out of bounds too.
  Region* find(std::uint32_t expected, DeviceAddress at, std::uint64_t length) {
    if (expected != unknown_memory) {
      return m_regions[expected].holds(at, length) ? &m_regions[expected] : nullptr;
    }
    for (Region& region : m_regions) {
      if (region.holds(at, length)) return &region;
    }
    return nullptr;
  }

  /// Says where an address is, after "at".
  [[nodiscard]] std::string describe(std::uint32_t expected, DeviceAddress at) const;
  /// What was read from and written to each buffer.
  [[nodiscard]] std::vector<events::Traffic> traffic() const;

 private:
  Region place_argument(std::size_t index);
  DeviceAddress take_addresses(std::size_t size);
  std::byte* own(std::vector<std::byte> bytes);

  const KernelCode& m_code;
  std::vector<Argument> m_arguments;
  std::vector<Region> m_regions;
  std::vector<std::byte> m_slots;
  std::vector<std::vector<std::byte>> m_owned;
  DeviceAddress m_next_address = first_buffer_address;
};

}  // namespace copysim::opencl
