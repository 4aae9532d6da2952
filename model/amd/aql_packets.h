#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "common/address.h"

/// The structures that the packet processor reads and writes, as they lie in memory.
namespace copysim::model::aql {

enum class Type : std::uint8_t {
  vendor = 0,
  invalid = 1,
  dispatch = 2,
  barrier_and = 3,
  agent_dispatch = 4,
  barrier_or = 5,
};

enum class VendorFormat : std::uint8_t { indirect_buffer = 1, barrier_value = 2 };
enum class Comparison : std::uint32_t { equal, not_equal, less, at_least };

struct Header {
  Type type{};
  std::uint8_t flags = 0;

  [[nodiscard]] bool waits_for_earlier_packets() const { return (flags & 1U) != 0; }
  [[nodiscard]] unsigned acquire_scope() const { return flags >> 1U & 3U; }
  [[nodiscard]] unsigned release_scope() const { return flags >> 3U & 3U; }
  [[nodiscard]] unsigned reserved() const { return flags >> 5U; }
  [[nodiscard]] bool has_release_fence() const { return release_scope() != 0; }
};

struct Packet {
  Header header;
  VendorFormat format{};
  std::array<std::byte, 53> body{};
  Address completion = 0;
};

struct Dispatch {
  Header header;
  std::uint16_t dimensions = 0;
  std::array<std::uint16_t, 3> workgroup{};
  std::uint16_t reserved = 0;
  std::array<std::uint32_t, 3> grid{};
  std::uint32_t private_bytes = 0;
  std::uint32_t group_bytes = 0;
  Address descriptor = 0;
  Address arguments = 0;
  std::uint64_t unused = 0;
  Address completion = 0;
};

struct Barrier {
  std::uint64_t header = 0;
  std::array<Address, 5> signals{};
  std::uint64_t unused = 0;
  Address completion = 0;
};

struct BarrierValue {
  std::uint64_t header = 0;
  Address signal = 0;
  std::int64_t value = 0;
  std::int64_t mask = 0;
  Comparison comparison{};
  std::array<std::uint32_t, 5> unused{};
  Address completion = 0;
};

/// Points to commands for the graphics front end, in the PM4 format.
struct IndirectBuffer {
  static constexpr std::uint32_t length_mask = 0xFFFFF;

  std::uint32_t header = 0;
  std::uint32_t command = 0;
  Address commands = 0;
  std::uint32_t length = 0;  ///< In words, with flags above the mask.
  std::array<std::uint32_t, 11> unused{};
};

struct Signal {
  std::int64_t kind = 0;
  std::int64_t value = 0;
  Address mailbox = 0;
  std::uint32_t event = 0;
  std::uint32_t unused = 0;
  std::uint64_t start_tick = 0;
  std::uint64_t end_tick = 0;
};

/// The front of `amd_queue_t`.
struct QueueDescriptor {
  static constexpr std::uint32_t profiling = 1U << 3U;

  std::uint64_t type_and_features = 0;
  Address ring = 0;
  std::uint64_t doorbell = 0;
  std::uint32_t size = 0;
  std::array<std::byte, 100> unused{};
  std::uint64_t read_index = 0;
  std::array<std::byte, 44> scratch{};
  std::uint32_t properties = 0;
};

static_assert(sizeof(Packet) == 64 && sizeof(Dispatch) == 64);
static_assert(sizeof(Barrier) == 64 && sizeof(BarrierValue) == 64);

}  // namespace copysim::model::aql
