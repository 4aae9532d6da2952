#include "model/amd/gfx9/wait_detector.h"

#include <span>

namespace copysim::model::gfx9 {
namespace {

/// Loops that touch more words than this are left to run.
constexpr std::size_t most_words = 1 << 20;

}  // namespace

WaitDetector::WaitDetector(AddressSpace& space, const WaveMemory& memory, const Workgroups& groups,
                           u64 patience)
    : m_memory(space, memory), m_patience(patience) {
  for (const auto& group : groups) m_groups.push_back(group.get());
  follow_next_group();
}

WaitDetector::~WaitDetector() {
  for (Workgroup* group : std::span{m_groups}.first(m_followed)) {
    for (Wave& wave : group->waves) wave.follower = nullptr;
  }
}

void WaitDetector::follow_next_group() {
  for (Wave& wave : m_groups[m_followed++]->waves) {
    wave.follower = &m_followers.emplace_back(m_memory);
  }
}

WaitDetector::Verdict WaitDetector::judge() {
  if (m_memory.size() > most_words) return Verdict::unproven;
  bool is_open = false;
  bool needs_time = false;
  for (const Workgroup* group : std::span{m_groups}.first(m_followed)) {
    const Verdict verdict = judge(*group);
    if (verdict == Verdict::unproven) return verdict;
    is_open |= verdict == Verdict::open;
    needs_time |= verdict == Verdict::waits_for_clock;
  }
  if (is_open) return Verdict::open;
  if (m_followed < m_groups.size()) {
    while (m_followed < m_groups.size()) follow_next_group();
    return Verdict::open;
  }
  if (!needs_time) return Verdict::waits_for_memory;
  for (LoopFollower& follower : m_followers) follower.forget_wait_for_clock();
  return Verdict::waits_for_clock;
}

WaitDetector::Verdict WaitDetector::judge(const Workgroup& group) const {
  using Loop = LoopFollower::Loop;
  bool is_open = false;
  bool needs_time = false;
  bool needs_barrier_held = false;
  bool holds_barrier = false;
  for (const Wave& wave : group.waves) {
    if (wave.state == Wave::State::ended) continue;
    const LoopFollower& follower = *wave.follower;
    if (follower.loop() != Loop::unknown) {
      needs_time |= follower.loop() == Loop::waits_for_clock;
      holds_barrier |= !follower.loop_has_barrier();
    } else if (follower.instructions() > m_patience) {
      return Verdict::unproven;
    } else {
      (wave.state == Wave::State::at_barrier ? needs_barrier_held : is_open) = true;
    }
  }
  if (is_open || (needs_barrier_held && !holds_barrier)) return Verdict::open;
  return needs_time ? Verdict::waits_for_clock : Verdict::waits_for_memory;
}

}  // namespace copysim::model::gfx9
