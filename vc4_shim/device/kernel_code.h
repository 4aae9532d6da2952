#pragma once

#include <array>
#include <compare>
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
/// The rows of the VPM that VC4C keeps for loads and stores.
inline constexpr std::uint32_t scratch_vpm_rows = 2;

/// How VC4C reaches a piece of memory.
enum class Path : std::uint8_t {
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
  std::uint32_t vpm_rows = 0;
  std::vector<std::byte> initial;
};

/// Memory is numbered: first each parameter's, then each variable.
inline constexpr std::uint32_t unknown_memory = ~std::uint32_t{0};

/// What the code does with one numbered piece of memory.
struct MemoryUse {
  bool is_local = false;
  bool is_written = false;
  /// What each row would hold if it were a variable in the VPM, or 0 if VC4C could not put it
  /// there.
  std::uint32_t vpm_element = 0;
};

/// Whether the work-items meet at the end of each group.
struct GroupBarrier {
  bool is_needed = false;
  /// A bit for each dimension whose local id alone indexes some local memory.
  std::uint32_t indexing_dimensions = 0;
};

struct SourceLine {
  std::string file;          ///< Empty for the program's own text.
  std::uint32_t number = 0;  ///< 0 if it is unknown.

  auto operator<=>(const SourceLine&) const = default;

  /// "line 7", "line 7 of tiles.h".
  [[nodiscard]] std::string text() const {
    if (number == 0) return "an unknown line";
    return "line " + std::to_string(number) + (file.empty() ? "" : " of " + file);
  }
};

enum class StepKind : std::uint8_t {
  none,
  load,
  store,
  update,  ///< An atomic.
  assign,  ///< From memory to memory, under the mutex.
  copy,    ///< The same, without taking it.
  copy_2d,
  lock,
  unlock,
  barrier,
};

/// One place in a kernel that calls the device.
struct Site {
  StepKind kind{};
  std::uint32_t index = 0;         ///< Among the kernel's.
  std::uint32_t instructions = 0;  ///< The arithmetic since the last one.
  std::uint32_t source = unknown_memory;
  std::uint32_t destination = unknown_memory;
  std::uint32_t size = 0;  ///< Of one element. In a copy, that includes a 3-vector's padding.
  std::uint32_t lanes = 1;
  bool joins_request = false;  ///< A load that VC4C merges into the TMU request before it.
  bool has_literal_count = false;
  bool is_strided = false;
  bool is_volatile = false;
  bool is_needless = false;  ///< A barrier that orders nothing.
  bool ends_group = false;
  SourceLine line;

  /// Of each element of a copy.
  [[nodiscard]] std::uint32_t padding() const { return lanes == 3 ? size / 4 : 0; }
};

/// The part of a work-item that compiled code reads.
struct ItemState {
  std::uint64_t* clock = nullptr;
  std::uint64_t next_check = 0;  ///< A loop calls `check` once the clock is past this.
  const std::byte* arguments = nullptr;
  std::array<std::uint32_t, item_value_count> values{};
};

struct KernelCode {
  std::uint64_t serial = 0;  ///< Tells apart the kernels of a process, whose names may be the same.
  Signature signature;
  void (*entry)(ItemState*) = nullptr;
  std::vector<MemoryUse> memory_uses;  ///< By number.
  std::vector<Variable> variables;
  std::deque<Site> sites;  ///< The code holds their addresses.
  std::uint32_t free_vpm_rows = 0;
  std::uint32_t local_bytes = 0;
  std::uint32_t private_bytes = 0;
  bool reads_group_id = false;
  GroupBarrier group_barrier;

  /// "argument 'in'", "__local 'tile'".
  [[nodiscard]] std::string describe_memory(std::uint32_t number) const {
    const std::vector<Parameter>& parameters = signature.parameters;
    return number < parameters.size() ? "argument '" + parameters[number].name + '\''
                                      : variables[number - parameters.size()].description;
  }
};

/// What compiled code calls. Those that return a pointer leave the access itself to the caller.
namespace device_calls {

void* load(ItemState* item, const Site* site, DeviceAddress address);
void* store(ItemState* item, const Site* site, DeviceAddress address);
void* update(ItemState* item, const Site* site, DeviceAddress address);
void fill(ItemState* item, const Site* site, DeviceAddress to, std::uint32_t byte,
          std::uint32_t size);
/// An assignment or a copy, as its site says.
void copy(ItemState* item, const Site* site, DeviceAddress to, DeviceAddress from,
          std::uint32_t count);
void copy_2d(ItemState* item, const Site* site, DeviceAddress to, DeviceAddress from,
             std::uint32_t count, std::uint32_t to_stride, std::uint32_t from_stride);
/// These two enclose each call of an async copy, whoever wrote it. The first returns `count`.
std::uint32_t begin_async(ItemState* item, const Site* site, std::uint32_t count);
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
