#pragma once

#include "events/activity_counter.h"
#include "events/api_call.h"

namespace copysim::events {

enum class ThreadRole {
  program,
  /// One of the runtime's own. It keeps no process alive, and waiting for work is not a hang.
  handler,
};
constexpr auto names_of(ThreadRole) { return name_list("program", "handler"); }

/// What one of the host's threads is in the middle of.
struct ThreadState {
  /// Given on first mention, so that idle pool threads leave no mark on a trace.
  ThreadId id{};
  ThreadRole role = ThreadRole::program;
  ApiCall* call = nullptr;
  ActiveHipCall* hip_call = nullptr;
  /// Only where the thread's every call is seen and timed.
  std::optional<ActivityCounter> activity;
};

}  // namespace copysim::events
