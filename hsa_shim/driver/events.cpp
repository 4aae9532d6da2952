#include "hsa_shim/driver/events.h"

#include <algorithm>
#include <span>

#include "hsa_shim/driver/backing_file.h"

namespace copysim::driver {
namespace {

/// ROCr works time-outs out from the real clock. Long ones stand for none.
constexpr std::chrono::milliseconds longest_timeout = std::chrono::hours{24};

}  // namespace

Events::Events(session::Session& session) : m_session(session) {
  session.platform().interrupt = [this](std::uint32_t id) {
    if (const auto found = m_events.find(id); found != m_events.end()) found->second->set();
    m_session.platform().watch.recheck();
  };
}

const std::shared_ptr<Events::Event>& Events::event(std::uint32_t id) {
  const auto found = m_events.find(id);
  require(found != m_events.end());
  return found->second;
}

void Events::create(kfd_ioctl_create_event_args& request) {
  if (request.event_type == KFD_IOC_EVENT_SIGNAL ||
      request.event_type == KFD_IOC_EVENT_DEBUG_EVENT) {
    // The id is also the place of its mailbox, in a page that has only so many.
    std::uint32_t tries = 0;
    do {
      require(++tries < KFD_SIGNAL_EVENT_LIMIT, ENOSPC);
      m_last_signal_id = m_last_signal_id % (KFD_SIGNAL_EVENT_LIMIT - 1) + 1;
    } while (m_events.contains(m_last_signal_id));
    request.event_id = request.event_slot_index = m_last_signal_id;
    // Without an offset here, ROCr gives the signal no mailbox.
    request.event_page_offset = BackingFile::first_buffer;
  } else {
    request.event_id = ++m_last_other_id;
  }
  request.event_trigger_data = request.event_id;
  m_events[request.event_id] =
      std::make_shared<Event>(Event{.resets_itself = request.auto_reset != 0});
}

void Events::destroy(const kfd_ioctl_destroy_event_args& request) {
  event(request.event_id)->set();
  m_events.erase(request.event_id);
  m_session.platform().watch.recheck();
}

void Events::set(const kfd_ioctl_set_event_args& request) {
  event(request.event_id)->set();
  m_session.platform().watch.recheck();
}

void Events::reset(const kfd_ioctl_reset_event_args& request) {
  event(request.event_id)->latched = false;
}

void Events::wait(kfd_ioctl_wait_events_args& request, bool is_for_program) {
  struct Awaited {
    std::shared_ptr<Event> event;
    std::uint64_t times_set;
    bool was_latched;

    [[nodiscard]] bool has_happened() const { return was_latched || event->times_set != times_set; }
  };
  std::vector<Awaited> awaited;
  for (const kfd_event_data& data :
       std::span{pointer_to<const kfd_event_data>(request.events_ptr), request.num_events}) {
    const std::shared_ptr<Event>& each = event(data.event_id);
    awaited.push_back({each, each->times_set, each->latched});
  }

  session::Scheduler& scheduler = m_session.scheduler();
  const std::chrono::milliseconds timeout{request.timeout};
  session::Scheduler::MemoryWait wait{
      .is_over =
          [&] {
            return request.wait_for_all != 0 ? std::ranges::all_of(awaited, &Awaited::has_happened)
                                             : std::ranges::any_of(awaited, &Awaited::has_happened);
          },
      .style = session::Scheduler::WaitStyle::sleeping,
      .deadline = timeout > longest_timeout ? never : scheduler.now() + timeout};
  if (is_for_program) wait.describe = [] { return "a signal inside ROCr"; };

  for (const Awaited& each : awaited) {
    each.event->latched &= !each.event->resets_itself;
    ++each.event->waiters;
  }
  request.wait_result =
      scheduler.wait(wait) ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
  for (const Awaited& each : awaited) --each.event->waiters;
}

}  // namespace copysim::driver
