#include "hsa_shim/runtime/async_handlers.h"

#include <algorithm>

namespace copysim::hsa {

void AsyncHandlers::add(SharedSignal signal, SignalTest test, Function function) {
  if (!m_started) {
    pthread_t thread{};
    const auto start = [](void* self) -> void* { static_cast<AsyncHandlers*>(self)->run(); };
    require(m_session.scheduler().create_thread(&thread, nullptr, start, this,
                                                events::ThreadRole::handler) == 0,
            HSA_STATUS_ERROR_OUT_OF_RESOURCES);
    m_started = true;
  }
  m_handlers.push_back({std::move(signal), test, std::move(function)});
  m_session.platform().watch.recheck();
}

// The thread may be in the middle of one, so it does the erasing.
void AsyncHandlers::remove_all() {
  for (Handler& handler : m_handlers) handler.removed = true;
}

void AsyncHandlers::run() {
  const preload::Turn turn(&m_session.hooks());
  session::Scheduler& scheduler = m_session.scheduler();
  while (true) {
    scheduler.wait({.is_over = [this] { return std::ranges::any_of(m_handlers, &Handler::is_due); },
                    .style = session::Scheduler::WaitStyle::sleeping});

    for (auto handler = m_handlers.begin(); handler != m_handlers.end();) {
      bool keep = !handler->removed;
      if (keep && handler->is_due()) {
        const hsa_signal_value_t value = handler->signal ? handler->signal->value() : 0;
        const session::InProgram in_program(m_session);
        keep = handler->function(value);
      }
      handler = keep ? std::next(handler) : m_handlers.erase(handler);
    }
    // A handler that stays due for ever must not stop time.
    scheduler.spend(m_session.platform().machine.host.call);
  }
}

}  // namespace copysim::hsa
