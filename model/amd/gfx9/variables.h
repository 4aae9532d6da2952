#pragma once

#include <bitset>
#include <vector>

#include "model/amd/gfx9/opcodes.h"
#include "model/amd/gfx9/wave.h"

namespace copysim::model::gfx9 {

/// The parts of a wave's state that may differ from one pass of a loop to the next, as a counter
/// does. Whatever is computed from a variable is one too. It may hold too much, never too little.
class Variables {
 public:
  Variables() = default;
  /// None of the wave's state.
  explicit Variables(const Wave& wave);

  /// Adds what differs between two states of a wave, whose registers must be written out.
  void add_differences(const Wave& before, const Wave& after);
  /// Returns whether that was more than it held.
  bool add(const Variables& other);
  [[nodiscard]] bool empty() const;

  /// Takes in an instruction that the wave has executed with those lanes active. `loaded` are the
  /// lanes that got a variable from memory. Returns false if what the wave does next may depend on
  /// a variable.
  bool follow(const Instruction& instruction, u64 exec, u64 loaded);

  /// The lanes in which any word of the operand is a variable.
  [[nodiscard]] u64 lanes_of(const Operand& operand) const;
  /// By the word's offset among the bytes of the wave's scratch.
  [[nodiscard]] bool in_scratch(std::size_t offset) const;
  void set_in_scratch(std::size_t offset, bool varies);

 private:
  bool follow_lanes(const Instruction& instruction, u64 exec);
  bool follow_other(const Instruction& instruction, u64 loaded);
  /// Lanes that are not `replaced` stay variables if they were.
  void set(const Operand& operand, u64 lanes, u64 replaced);

  std::bitset<scalar_registers> m_scalars;
  bool m_scc = false;
  std::vector<u64> m_vectors;
  std::vector<bool> m_scratch;
};

}  // namespace copysim::model::gfx9
