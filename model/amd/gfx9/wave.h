#pragma once

#include <bit>
#include <bitset>
#include <type_traits>
#include <vector>

#include "model/amd/gfx9/instruction.h"
#include "model/amd/gfx9/shape.h"

namespace copysim::model::gfx9 {

class WaveMemory;

template <class T>
using Lanes = std::array<T, wave_size>;

inline constexpr u64 all_lanes = ~u64{0};

/// The state of one wavefront.
struct Wave {
  std::array<u32, scalar_registers> scalars{};
  std::vector<Lanes<u32>> vectors;
  bool scc = false;
  bool ended = false;
  Address pc = 0;  ///< Already past the instruction that is executing.
  Instruction* resume_at = nullptr;
  WaveMemory* memory = nullptr;
  FractionalTime age{};   ///< How long it would have run so far with the GPU to itself.
  Time load_in_flight{};  ///< The longest round trip of the loads not yet waited for.

  /// Which registers hold a constant or loaded data that nothing has been done to. A kernel that
  /// stores only such values is moving data, not computing.
  std::bitset<scalar_registers> plain_scalars;
  std::bitset<vector_registers> plain_vectors;

  [[nodiscard]] u64 pair(u16 index) const { return u64{scalars[index + 1]} << 32 | scalars[index]; }
  void set_pair(u16 index, u64 value) {
    scalars[index] = static_cast<u32>(value);
    scalars[index + 1] = static_cast<u32>(value >> 32);
  }
  [[nodiscard]] u64 exec() const { return pair(exec_register); }

  /// The value of a scalar register or a constant.
  template <class T>
  [[nodiscard]] T uniform(const Operand& operand) const {
    const bool is_constant = operand.kind == Operand::Kind::constant;
    if constexpr (sizeof(T) == sizeof(u32)) {
      return std::bit_cast<T>(is_constant ? operand.as_32_bits : scalars[operand.index]);
    } else {
      const u64 constant = std::is_floating_point_v<T> ? operand.as_double : operand.as_64_bits;
      return std::bit_cast<T>(is_constant ? constant : pair(operand.index));
    }
  }

  template <class T>
  void set_scalar(const Operand& operand, T value) {
    if constexpr (sizeof(T) == sizeof(u32)) {
      scalars[operand.index] = std::bit_cast<u32>(value);
    } else {
      set_pair(operand.index, std::bit_cast<u64>(value));
    }
    mark(operand, false);
  }

  /// Writes the active lanes of one vector register.
  template <class LaneValue>
  void set_lanes(std::size_t index, LaneValue value_of) {
    Lanes<u32>& lanes = vectors[index];
    if (exec() == all_lanes) {
      for (u32 lane = 0; lane < wave_size; ++lane) lanes[lane] = value_of(lane);
      return;
    }
    for (u64 left = exec(); left != 0; left &= left - 1) {
      const auto lane = static_cast<u32>(std::countr_zero(left));
      lanes[lane] = value_of(lane);
    }
  }

  [[nodiscard]] bool is_plain(const Operand& operand) const {
    bool plain = true;
    for (u16 index = operand.index; index < operand.index + operand.count; ++index) {
      plain &= operand.kind == Operand::Kind::vector ? plain_vectors[index] : plain_scalars[index];
    }
    return plain;
  }

  void mark(const Operand& operand, bool plain) {
    const bool is_vector = operand.kind == Operand::Kind::vector;
    if (is_vector && exec() == 0) return;
    for (u16 index = operand.index; index < operand.index + operand.count; ++index) {
      if (is_vector) {
        plain_vectors[index] = plain;
      } else {
        plain_scalars[index] = plain;
      }
    }
  }
};

}  // namespace copysim::model::gfx9
