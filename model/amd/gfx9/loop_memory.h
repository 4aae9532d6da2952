#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "model/amd/gfx9/wave_memory.h"

namespace copysim::model::gfx9 {

/// The words of LDS and global memory that a kernel's loops touch. A word is steady until it is
/// seen to change, or a variable is stored in it. From then on it is a variable itself.
class LoopMemory {
 public:
  LoopMemory(AddressSpace& space, const WaveMemory& memory) : m_space(space), m_memory(memory) {}

  /// Looks at a word that a wave touches. Returns whether it is a variable.
  bool look_at(const std::byte* word, bool becomes_variable = false);
  /// A wave has read this word past its caches, so it may be what the kernel waits for.
  void note_poll(const std::byte* word);

  /// Rises whenever a word becomes a variable, which outdates all that was concluded before.
  [[nodiscard]] u64 revision() const { return m_revision; }
  [[nodiscard]] std::size_t size() const { return m_words.size(); }
  /// Whether the loops keep changing memory that others can see.
  [[nodiscard]] bool has_global_variables() const { return m_has_global_variables; }
  /// Whether every steady word is still mapped, and holds what it did.
  [[nodiscard]] bool is_undisturbed() const;
  /// The first word that was polled, and its value.
  [[nodiscard]] std::optional<std::string> describe_poll() const;

 private:
  struct Word {
    u32 value = 0;
    bool varies = false;
    Address address = 0;  ///< Zero in LDS.
  };

  AddressSpace& m_space;
  const WaveMemory& m_memory;
  std::unordered_map<const std::byte*, Word> m_words;
  std::unordered_map<events::AllocationId, Address> m_allocations;
  const Word* m_polled = nullptr;
  u64 m_revision = 0;
  bool m_has_global_variables = false;
};

}  // namespace copysim::model::gfx9
