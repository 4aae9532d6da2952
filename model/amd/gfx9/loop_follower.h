#pragma once

#include <unordered_set>
#include <vector>

#include "model/amd/gfx9/addressing.h"
#include "model/amd/gfx9/loop_memory.h"
#include "model/amd/gfx9/variables.h"

namespace copysim::model::gfx9 {

/// Executes one wave's instructions, and tries to prove that the wave cannot leave its loop.
///
/// A pass starts and ends at the anchor: the instruction that the wave reached for the first time
/// most recently, which lies in its outermost loop. What differs between passes is taken to be a
/// variable. If a pass adds no variable, and none of them decides a branch, EXEC or an address, the
/// next pass must do the same, and so on for as long as the steady words of memory hold.
///
/// A loop that reads a clock is anchored there instead, where the last reading is no longer needed.
///
/// If a variable does decide something, the wave's whole state may still recur after several
/// passes, so the follower then looks for that.
class LoopFollower {
 public:
  enum class Loop : u8 {
    unknown,
    endless,
    /// Only the clock can end it, and how many passes it makes leaves no mark.
    waits_for_clock,
  };

  explicit LoopFollower(LoopMemory& memory) : m_memory(memory) {}

  void execute(Wave& wave, const Instruction& instruction);
  /// These come from within `execute`, before the bytes move.
  void note_access(const Wave& wave, Request::Kind kind, const Places& places, u32 size);
  void note_scalar_load(const std::byte* bytes, u32 size);

  [[nodiscard]] Loop loop() const {
    return m_proven_at_revision == m_memory.revision() ? m_loop : Loop::unknown;
  }
  [[nodiscard]] bool loop_has_barrier() const { return m_loop_has_barrier; }
  /// Since it last proved anything.
  [[nodiscard]] u64 instructions() const { return m_instructions; }
  /// Time has passed, so a wait for the clock may be over.
  void forget_wait_for_clock() {
    if (m_loop == Loop::waits_for_clock) m_loop = Loop::unknown;
  }

 private:
  struct Pass {
    u64 revision = 0;
    bool is_steady = true;  ///< No variable has decided anything.
    bool reads_clock = false;
    bool stores_variables = false;
    bool has_barrier = false;
  };

  /// Some bytes of one word, in an access by the instruction that is executing.
  struct Touch {
    const std::byte* word = nullptr;
    u32 lane = 0;
    bool is_whole = false;
    Request::Kind kind{};
  };

  void begin_pass(const Wave& wave);
  void end_pass(Wave& wave);
  void add_touches(const std::byte* bytes, u32 size, u32 lane, Request::Kind kind);
  /// Returns the lanes that have loaded a variable.
  u64 follow_touches(const Wave& wave, const Instruction& instruction);

  LoopMemory& m_memory;
  std::unordered_set<const Instruction*> m_reached;
  const Instruction* m_anchor = nullptr;
  bool m_repeats_instruction = false;
  bool m_seeks_exact_repeat = false;
  Wave m_at_anchor;
  Variables m_assumed;  ///< At the anchor.
  Variables m_variables;
  Pass m_pass;
  std::vector<Touch> m_touches;

  Loop m_loop = Loop::unknown;
  bool m_loop_has_barrier = false;
  u64 m_proven_at_revision = 0;
  u64 m_instructions = 0;
};

}  // namespace copysim::model::gfx9
