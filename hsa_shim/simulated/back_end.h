#pragma once

#include "hsa_shim/api/front.h"
#include "hsa_shim/simulated/checked_calls.h"
#include "preload/hooks/deep_binding.h"
#include "preload/session.h"

namespace copysim::hsa {

/// Lets the front record into the simulation's trace. Its lock is the turn.
class SimulatedBackEnd final : public BackEnd {
 public:
  /// Real ROCr runs as the program's code does, without the turn.
  enum class Runtime { ours, rocr };
  explicit SimulatedBackEnd(Runtime runtime) : m_runtime(runtime) {}

  [[nodiscard]] bool locks_for_calls() const override { return m_runtime == Runtime::ours; }
  bool try_lock() override {
    if (preload::Session::current() == nullptr) return false;
    if (preload::simulator_depth == 0) preload::deep_binding::rebind();
    if (preload::simulator_depth++ == 0) session().hooks().take_turn();
    return true;
  }
  void unlock() override {
    if (preload::simulator_depth == 1) session().hooks().return_to_program();
    --preload::simulator_depth;
  }

  traces::Recorder& recorder() override { return session().recorder(); }
  Time now() override { return session().scheduler().now(); }
  traces::ThreadId thread() override { return session().scheduler().thread_id(); }
  std::optional<traces::Place> place_of(const void* pointer) override {
    return session().platform().memory.place_of(address_of(pointer));
  }
  std::optional<traces::Interlude> interlude_before(traces::EventId event) override {
    return preload::Scheduler::ledger().close(event);
  }
  void saw(Address value) override {
    if (checker::Checker* checker = session().checker()) checker->thread_saw_signal(value);
  }

 private:
  static preload::Session& session() { return *preload::Session::current(); }

  Runtime m_runtime;
};

}  // namespace copysim::hsa
