#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "vc4_shim/builtins/item_values.h"

/// What the compiler makes of a kernel, and what that code expects of the device.
namespace copysim::opencl {

/// Pointers on the device have 32 bits.
using DeviceAddress = std::uint32_t;

/// Variables lie below this, and each launch puts its buffers above.
inline constexpr DeviceAddress first_buffer_address = 0x1000'0000;
/// The room for each argument's value: a long16.
inline constexpr std::size_t argument_slot = 128;

/// How VC4C reaches a piece of memory.
enum class Path {
  tmu,  ///< In RAM, and never written by the kernel.
  dma,  ///< In RAM.
  vpm,
  registers,
};

struct Parameter {
  enum class Kind { value, structure, global, constant, local };

  Kind kind{};
  std::uint32_t size = 0;  ///< Of a value or a structure.
  std::string name;
  std::string type;
  std::string qualifiers;
};

struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
  std::optional<std::array<std::size_t, 3>> required_group;
  std::string attributes;
};

/// A __local, __constant or private variable that has an address.
struct Variable {
  std::string description;
  Path path{};
  bool is_private = false;
  DeviceAddress address = 0;
  std::uint32_t size = 0;
  std::uint32_t vpm_row = 0;  ///< The bytes that each of its VPM rows holds.
  std::vector<std::byte> initial;
};

/// Memory is numbered: first each parameter's, then each variable.
inline constexpr std::uint32_t unknown_memory = ~std::uint32_t{0};

/// One place in a kernel that calls the device.
struct Site {
  std::uint32_t instructions = 0;  ///< The arithmetic since the last one.
  std::uint32_t source = unknown_memory;
  std::uint32_t destination = unknown_memory;
  std::uint32_t size = 0;  ///< Of one element.
  std::uint32_t lanes = 1;
  bool is_queued = false;  ///< A load that can start while an earlier one is in flight.
  bool has_constant_count = false;
  bool is_strided = false;
  std::string place;  ///< "line 7".
};

/// The part of a work-item that compiled code reads.
struct ItemState {
  std::uint64_t* clock = nullptr;
  std::uint64_t next_check = 0;  ///< A loop calls `check` once the clock is past this.
  const std::byte* arguments = nullptr;
  std::array<std::uint32_t, item_value_count> values{};
};

struct KernelCode {
  Signature signature;
  void (*entry)(ItemState*) = nullptr;
  std::vector<bool> is_written;  ///< By parameter.
  std::vector<Variable> variables;
  std::deque<Site> sites;  ///< The code holds their addresses.
  std::uint32_t free_vpm_rows = 0;
  std::uint32_t local_bytes = 0;
  std::uint32_t private_bytes = 0;
  bool has_barrier = false;
};

/// What compiled code calls. Those that return a pointer leave the access itself to the caller.
namespace device_calls {

void* load(ItemState* item, const Site* site, DeviceAddress address);
void* store(ItemState* item, const Site* site, DeviceAddress address);
void* update(ItemState* item, const Site* site, DeviceAddress address);
void fill(ItemState* item, const Site* site, DeviceAddress to, std::uint32_t byte,
          std::uint32_t size);
/// An assignment from memory to memory, which takes the mutex.
void assign(ItemState* item, const Site* site, DeviceAddress to, DeviceAddress from,
            std::uint32_t count);
void copy(ItemState* item, const Site* site, DeviceAddress to, DeviceAddress from,
          std::uint32_t count);
void copy_2d(ItemState* item, const Site* site, DeviceAddress to, DeviceAddress from,
             std::uint32_t count, std::uint32_t to_stride, std::uint32_t from_stride);
/// These two enclose each call of an async copy, whoever wrote it.
void begin_async(ItemState* item, const Site* site, std::uint32_t count);
void end_async(ItemState* item, const Site* site);
void lock(ItemState* item, const Site* site);
void unlock(ItemState* item, const Site* site);
void barrier(ItemState* item, const Site* site);
void check(ItemState* item, const Site* site);
void unreachable(ItemState* item, const Site* site);
/// Each lane of each argument has a word: an integer, or the bits of a double.
std::int32_t print(ItemState* item, const Site* site, DeviceAddress format,
                   const std::uint64_t* words, std::uint32_t count);

}  // namespace device_calls
}  // namespace copysim::opencl
