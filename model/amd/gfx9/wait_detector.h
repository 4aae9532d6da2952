#pragma once

#include <deque>
#include <memory>

#include "model/amd/gfx9/loop_follower.h"
#include "model/amd/gfx9/workgroup.h"

namespace copysim::model::gfx9 {

using Workgroups = std::deque<std::unique_ptr<Workgroup>>;

/// One attempt to show that all of a kernel's resident waves are only waiting. Following a wave is
/// slow, so it tries one workgroup before the rest. It must not outlive any of them, and is of no
/// more use once a wave has ended.
class WaitDetector {
 public:
  enum class Verdict : u8 {
    open,
    /// Some wave may be working.
    unproven,
    /// No wave can leave its loop until something else changes the memory that it reads.
    waits_for_memory,
    /// The same, but that the clock can end some of the loops.
    waits_for_clock,
  };

  /// `patience` is how many instructions a wave may take to show a loop.
  WaitDetector(AddressSpace& space, const WaveMemory& memory, const Workgroups& groups,
               u64 patience);
  ~WaitDetector();
  WaitDetector(const WaitDetector&) = delete;
  WaitDetector& operator=(const WaitDetector&) = delete;

  /// Comes after each slice.
  Verdict judge();
  [[nodiscard]] const LoopMemory& memory() const { return m_memory; }

 private:
  void follow_next_group();
  [[nodiscard]] Verdict judge(const Workgroup& group) const;

  LoopMemory m_memory;
  u64 m_patience;
  std::vector<Workgroup*> m_groups;
  std::size_t m_followed = 0;
  std::deque<LoopFollower> m_followers;
};

}  // namespace copysim::model::gfx9
