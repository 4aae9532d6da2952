#include "vc4_shim/device/kernel_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/address.h"

namespace copysim::opencl {

KernelMemory::KernelMemory(const KernelCode& code, std::vector<Argument> arguments,
                           std::uint32_t qpus)
    : m_code(code), m_arguments(std::move(arguments)), m_slots(m_arguments.size() * argument_slot) {
  for (std::size_t index = 0; index < m_arguments.size(); ++index) {
    const Region& region = m_regions.emplace_back(place_argument(index));
    std::byte* slot = &m_slots[index * argument_slot];
    if (code.signature.parameters[index].kind == Parameter::Kind::value) {
      std::ranges::copy(m_arguments[index].value, slot);
    } else {
      std::memcpy(slot, &region.address, sizeof region.address);
    }
  }
  for (const Variable& variable : code.variables) {
    std::vector<std::byte> bytes = variable.initial;
    bytes.resize(std::size_t{variable.size} * (variable.is_private ? qpus : 1));
    m_regions.push_back({.address = variable.address,
                         .size = variable.size,
                         .path = variable.path,
                         .vpm_row = variable.vpm_row,
                         .data = own(std::move(bytes)),
                         .qpu_stride = variable.is_private ? variable.size : 0});
  }
}

Region KernelMemory::place_argument(std::size_t index) {
  const Argument& argument = m_arguments[index];
  const auto fresh = [&](std::vector<std::byte> bytes, Path path) {
    return Region{.address = take_addresses(bytes.size()),
                  .size = static_cast<std::uint32_t>(bytes.size()),
                  .path = path,
                  .data = own(std::move(bytes))};
  };
  const Path path = m_code.memory_uses[index].is_written ? Path::dma : Path::tmu;
  const Parameter::Kind kind = m_code.signature.parameters[index].kind;
  if (kind == Parameter::Kind::structure) return fresh(argument.value, path);
  if (kind == Parameter::Kind::local) {
    return fresh(std::vector<std::byte>(argument.local_size), Path::dma);
  }
  if (argument.buffer.empty()) return {};

  // Arguments that share an allocation must share its addresses.
  const auto offset = [](const Argument& each) {
    return static_cast<DeviceAddress>(each.buffer.data() - each.whole.data());
  };
  const auto first = std::ranges::find(m_arguments, argument.allocation, &Argument::allocation);
  const DeviceAddress base = &*first == &argument
                                 ? take_addresses(argument.whole.size())
                                 : m_regions[first - m_arguments.begin()].address - offset(*first);
  return {.address = base + offset(argument),
          .size = static_cast<std::uint32_t>(argument.buffer.size()),
          .path = path,
          .data = argument.buffer.data()};
}

DeviceAddress KernelMemory::take_addresses(std::size_t size) {
  const auto length = static_cast<DeviceAddress>(align_up(size, page_size) + (1_MiB).count());
  return std::exchange(m_next_address, m_next_address + length);
}

std::byte* KernelMemory::own(std::vector<std::byte> bytes) {
  return m_owned.emplace_back(std::move(bytes)).data();
}

std::string KernelMemory::describe(std::uint32_t expected, DeviceAddress at) const {
  const auto offset = [&](const Region& region) {
    return std::int64_t{static_cast<std::int32_t>(at - region.address)};
  };
  std::size_t index = expected;
  if (expected == unknown_memory) {
    const auto distance = [&](const Region& region) {
      return region.size == 0 ? INT64_MAX : std::max(-offset(region), offset(region) - region.size);
    };
    const auto nearest = std::ranges::min_element(m_regions, {}, distance);
    if (at < page_size.count()) return "a null pointer";
    if (nearest == m_regions.end() || distance(*nearest) > std::int64_t{1} << 19) {
      return "an address that is in no argument or variable";
    }
    index = nearest - m_regions.begin();
  }

  const Region& region = m_regions[index];
  return fmt::format("offset {} of {}, which {}", offset(region), m_code.describe_memory(index),
                     region.size == 0 ? "is null" : fmt::format("has {} bytes", region.size));
}

std::vector<events::Traffic> KernelMemory::traffic() const {
  std::vector<events::Traffic> all;
  for (std::size_t index = 0; index < m_arguments.size(); ++index) {
    const Argument& argument = m_arguments[index];
    if (argument.buffer.empty()) continue;
    const Bytes offset{static_cast<std::uint64_t>(argument.buffer.data() - argument.whole.data())};
    const auto add = [&](events::Access access, Bytes bytes) {
      if (bytes == Bytes{}) return;
      all.push_back({access, "gpu0", bytes, events::Place{argument.allocation, offset},
                     Bytes{argument.buffer.size()}});
    };
    add(events::Access::read, m_regions[index].read);
    add(events::Access::write, m_regions[index].written);
  }
  return all;
}

}  // namespace copysim::opencl
