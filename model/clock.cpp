#include "model/clock.h"

#include <systemc>
#include <utility>

/// SystemC's library refers to this function. Only its own `main`, which nothing uses, calls it.
extern "C" int sc_main(int /*argc*/, char* /*argv*/[]) { return 1; }

namespace copysim::model {

namespace {

/// Whatever the kernel calls its ticks, two of them make a nanosecond. Events are on the first and
/// the kernel stops on the second, since it would not run an event at the time where it stops.
using KernelTicks = std::chrono::duration<sc_dt::uint64, std::ratio<1, 2'000'000'000>>;

KernelTicks kernel_now() { return KernelTicks{sc_core::sc_time_stamp().value()}; }

sc_core::sc_time kernel_time_until(KernelTicks tick) {
  return sc_core::sc_time::from_value((tick - std::min(tick, kernel_now())).count());
}

}  // namespace

void Clock::run_next_event() {
  m_now = m_next_event;
  sc_core::sc_start(kernel_time_until(KernelTicks{m_now} + KernelTicks{1}));
  const KernelTicks next =
      kernel_now() + KernelTicks{sc_core::sc_time_to_pending_activity().value()};
  m_next_event = next == KernelTicks::max() ? never : std::chrono::duration_cast<Time>(next);
  if (m_error) std::rethrow_exception(std::exchange(m_error, nullptr));
}

void Clock::notify_at(sc_core::sc_event& event, Time time) {
  event.notify(kernel_time_until(time));
  m_next_event = std::min(m_next_event, time);
}

void Clock::fail(std::exception_ptr error) {
  if (!m_error) m_error = std::move(error);
}

}  // namespace copysim::model
