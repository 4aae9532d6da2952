#pragma once

#include <variant>
#include <vector>

#include "traces/calls.h"

/// Times a recorded trace again, by driving the model as the program's runtime did.
namespace copysim::replay {

using traces::EventId;

/// One record of a thread, with all that it set in motion.
struct Step {
  /// An operation is the thread's own memcpy, or work that no recorded call submitted.
  std::variant<traces::Call, traces::Wait, traces::Operation> record;
  std::vector<traces::Operation> operations;
  std::vector<traces::Allocation> allocations;
  std::vector<traces::Release> releases;
};

inline bool is_by_thread_itself(const traces::Operation& operation) {
  return operation.engine == traces::Engine::cpu && operation.unit.empty();
}

inline bool runs_handler(const traces::Wait& wait) {
  return wait.name == "hsa_amd_signal_async_handler";
}

/// Whether the thread was going round a loop, whose length says nothing about another machine.
inline bool spun(const std::optional<traces::HostActivity>& before) {
  constexpr std::uint64_t most_polls_in_passing = 8;
  return before && (before->yields || before->polls.value_or(0) > most_polls_in_passing);
}

}  // namespace copysim::replay
