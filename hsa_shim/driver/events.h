#pragma once

#include <linux/kfd_ioctl.h>

#include <map>
#include <memory>

#include "session/session.h"

namespace copysim::driver {

/// What ROCr's threads sleep on, and what interrupts wake.
class Events {
 public:
  explicit Events(session::Session& session);

  void create(kfd_ioctl_create_event_args& request);
  void destroy(const kfd_ioctl_destroy_event_args& request);
  void set(const kfd_ioctl_set_event_args& request);
  void reset(const kfd_ioctl_reset_event_args& request);
  /// `is_for_program` says that a call of the program's is waiting, and not ROCr's idle thread.
  void wait(kfd_ioctl_wait_events_args& request, bool is_for_program);

 private:
  /// Setting it wakes all who wait. If nobody does, it stays set for the next.
  struct Event {
    bool resets_itself = false;
    bool latched = false;
    std::uint64_t times_set = 0;
    std::uint32_t waiters = 0;

    void set() {
      ++times_set;
      latched = waiters == 0 || !resets_itself;
    }
  };

  const std::shared_ptr<Event>& event(std::uint32_t id);

  session::Session& m_session;
  std::map<std::uint32_t, std::shared_ptr<Event>> m_events;
  std::uint32_t m_last_signal_id = 0;
  std::uint32_t m_last_other_id = KFD_SIGNAL_EVENT_LIMIT;
};

}  // namespace copysim::driver
