#pragma once

#include <functional>
#include <list>

#include "hsa_shim/runtime/signals.h"

namespace copysim::hsa {

/// The runtime's one thread, which runs the program's signal handlers.
class AsyncHandlers {
 public:
  /// Gets the signal's value, and returns whether it wants to be called again.
  using Function = std::function<bool(hsa_signal_value_t)>;

  explicit AsyncHandlers(session::Session& session) : m_session(session) {}

  /// Without a signal, the function runs as soon as the thread can.
  void add(SharedSignal signal, SignalTest test, Function function);
  void remove_all();

 private:
  struct Handler {
    SharedSignal signal;
    SignalTest test;
    Function function;
    bool removed = false;

    [[nodiscard]] bool is_due() const { return removed || !signal || test.passes(); }
  };

  [[noreturn]] void run();

  session::Session& m_session;
  std::list<Handler> m_handlers;
  bool m_started = false;
};

}  // namespace copysim::hsa
