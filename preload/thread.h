#pragma once

#include <pthread.h>

#include <atomic>
#include <string_view>

#include "preload/captured_call.h"
#include "preload/gate.h"
#include "preload/hooks/simulator.h"
#include "traces/ledger.h"

namespace copysim::preload {

enum class Role {
  program,
  /// One of the runtime's own. It keeps no process alive, and waiting for work is not a hang.
  handler,
};

/// What the scheduler knows of one thread. Only the holder of the turn touches the plain fields.
struct Thread {
  enum class State {
    in_simulator,  ///< Holding the turn there, or waiting for it.
    in_program,    ///< Holding the turn.
    released,      ///< In the program, but relieved of the turn because it had stalled.
  };

  std::atomic<State> state = State::in_simulator;
  std::atomic<pid_t> task = 0;
  std::atomic<bool> sample_pending = false;
  Gate gate;

  pthread_t handle{};
  Role role = Role::program;
  /// Given on first mention in the trace, so that idle pool threads leave no mark on it.
  traces::ThreadId id{};
  traces::Ledger ledger;

  Time wake_at = never;
  std::uint64_t order = 0;  ///< Breaks ties between equal times.
  Wakeup wakeup = Wakeup::woken;
  const void* parked_on = nullptr;
  std::string_view parked_kind;
  const CapturedCall* captured_in = nullptr;
  bool spinning = false;
  std::uint32_t lock_streak = 0;
  std::uint64_t released_at_step = 0;
  int exit_rounds = 0;
};

}  // namespace copysim::preload
