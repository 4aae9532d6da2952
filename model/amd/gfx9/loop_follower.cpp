#include "model/amd/gfx9/loop_follower.h"

#include "model/amd/gfx9/lane_loops.h"

namespace copysim::model::gfx9 {
namespace {

std::optional<std::size_t> offset_in_scratch(const Wave& wave, const std::byte* word) {
  const std::span<const std::byte> scratch = wave.scratch.bytes();
  const std::size_t offset = address_of(word) - address_of(scratch.data());
  return offset < scratch.size() ? std::optional{offset} : std::nullopt;
}

}  // namespace

void LoopFollower::execute(Wave& wave, const Instruction& instruction) {
  ++m_instructions;
  const bool reads_clock = instruction.opcode->flow.reads_clock;
  if (m_reached.insert(&instruction).second ||
      (reads_clock && !m_anchor->opcode->flow.reads_clock)) {
    wave.write_out(~RegisterSet{0});
    m_anchor = &instruction;
    m_seeks_exact_repeat = false;
    m_assumed = Variables{wave};
    m_loop = Loop::unknown;
    begin_pass(wave);
  } else if (&instruction == m_anchor && !m_repeats_instruction) {
    end_pass(wave);
  }

  const u64 exec = wave.exec();
  m_touches.clear();
  wave.execute(instruction);
  const u64 loaded = follow_touches(wave, instruction);
  m_pass.is_steady &=
      m_variables.follow(instruction, exec, loaded) && (wave.mode & mode::indexes_registers) == 0;
  m_pass.reads_clock |= reads_clock;
  m_repeats_instruction = wave.state == Wave::State::settling;
  m_pass.has_barrier |= wave.state == Wave::State::at_barrier;
  if (!m_pass.is_steady) m_loop = Loop::unknown;
}

void LoopFollower::begin_pass(const Wave& wave) {
  m_at_anchor = wave;
  m_variables = m_assumed;
  m_pass = {.revision = m_memory.revision()};
}

void LoopFollower::end_pass(Wave& wave) {
  wave.write_out(~RegisterSet{0});
  // Scratch is laid out anew when it grows.
  if (!m_pass.is_steady || wave.scratch.stride() != m_at_anchor.scratch.stride()) {
    m_seeks_exact_repeat |= !m_pass.is_steady;
    m_assumed = Variables{wave};
    m_loop = Loop::unknown;
    return begin_pass(wave);
  }

  const bool carries_nothing = m_variables.empty() && !m_pass.stores_variables;
  Variables changed = m_variables;
  changed.add_differences(m_at_anchor, wave);
  const bool is_current = m_pass.revision == m_memory.revision();
  if (m_seeks_exact_repeat && is_current && !changed.empty()) return;

  m_loop = Loop::unknown;
  const bool has_grown = !m_seeks_exact_repeat && m_assumed.add(changed);
  if (is_current && !has_grown && (!m_pass.reads_clock || carries_nothing)) {
    m_loop = m_pass.reads_clock ? Loop::waits_for_clock : Loop::endless;
    m_loop_has_barrier = m_pass.has_barrier;
    m_proven_at_revision = m_pass.revision;
    m_instructions = 0;
    if (m_pass.reads_clock) wave.state = Wave::State::polling;
  }
  begin_pass(wave);
}

void LoopFollower::note_access(const Wave& wave, Request::Kind kind, const Places& places,
                               u32 size) {
  for_each_lane(wave.exec(),
                [&](u32 lane) { add_touches(places.of(lane, size), size, lane, kind); });
  // What a store is about to replace.
  for (const Touch& touch : m_touches) {
    if (kind != Request::Kind::load && !offset_in_scratch(wave, touch.word)) {
      m_memory.look_at(touch.word);
    }
  }
}

void LoopFollower::note_scalar_load(const std::byte* bytes, u32 size) {
  add_touches(bytes, size, 0, Request::Kind::load);
}

void LoopFollower::add_touches(const std::byte* bytes, u32 size, u32 lane, Request::Kind kind) {
  const AddressRange range = AddressRange::of(address_of(bytes), Bytes{size});
  constexpr Bytes word_size{sizeof(u32)};
  for (Address word = align_down(range.begin, word_size); word < range.end; word += sizeof(u32)) {
    m_touches.push_back({pointer_to<std::byte>(word), lane, range.contains(word, word_size), kind});
  }
}

u64 LoopFollower::follow_touches(const Wave& wave, const Instruction& instruction) {
  if (m_touches.empty()) return 0;
  const u64 stored = m_variables.lanes_of(instruction.operands[slot::data]) |
                     m_variables.lanes_of(instruction.operands[slot::second_data]);
  u64 loaded = 0;
  for (const auto& [word, lane, is_whole, kind] : m_touches) {
    const bool writes = kind != Request::Kind::load;
    bool varies = writes && has_lane(stored, lane);
    if (const std::optional<std::size_t> offset = offset_in_scratch(wave, word)) {
      varies |= m_variables.in_scratch(*offset) && (!is_whole || kind != Request::Kind::store);
      m_variables.set_in_scratch(*offset, varies);
    } else {
      varies = m_memory.look_at(word, varies);
      m_pass.stores_variables |= writes && varies;
      if (instruction.modifiers.coherent) m_memory.note_poll(word);
    }
    loaded |= u64{varies} << lane;
  }
  return loaded;
}

}  // namespace copysim::model::gfx9
