#include "model/clock.h"

#include <utility>

#include "model/kernel_time.h"

/// SystemC's library refers to this function. Only its own `main`, which nothing uses, calls it.
extern "C" int sc_main(int /*argc*/, char* /*argv*/[]) { return 1; }

namespace copysim::model {

void Clock::run_next_event() {
  m_now = m_next_event;
  const Time lag = m_now - from_kernel_time(sc_core::sc_time_stamp());
  if (lag > Time::zero()) sc_core::sc_start(to_kernel_time(lag));
  while (sc_core::sc_pending_activity_at_current_time()) sc_core::sc_start(sc_core::SC_ZERO_TIME);

  m_next_event = sc_core::sc_pending_activity_at_future_time()
                     ? m_now + from_kernel_time(sc_core::sc_time_to_pending_activity())
                     : never;
  if (m_error) std::rethrow_exception(std::exchange(m_error, nullptr));
}

void Clock::notify_at(sc_core::sc_event& event, Time time) {
  event.notify(to_kernel_time(time) - sc_core::sc_time_stamp());
  m_next_event = std::min(m_next_event, time);
}

void Clock::fail(std::exception_ptr error) {
  if (!m_error) m_error = std::move(error);
}

}  // namespace copysim::model
