#include "hsa_shim/runtime/signals.h"

#include <fmt/format.h>

namespace copysim::hsa {
namespace {

constexpr Bytes page = 64_KiB;

}  // namespace

SharedSignal Signals::make(hsa_signal_value_t value, Wakes wakes) {
  if (m_free.empty()) {
    Slot* slots = m_pages.emplace_back(m_session.platform().memory, page).as<Slot>();
    for (Slot& slot : std::span{slots, page.count() / sizeof(Slot)}) m_free.push_back(&slot);
  }
  Slot* slot = m_free.front();
  m_free.pop_front();

  *slot = {};
  slot->layout.kind = AMD_SIGNAL_KIND_USER;
  slot->layout.value = value;
  if (wakes == Wakes::sleepers_too) {
    slot->layout.event_mailbox_ptr = address_of(&slot->mailbox);
    slot->layout.event_id = ++m_events;
  }
  return {new Signal{.layout = &slot->layout}, [this, slot](const Signal* signal) {
            m_session.recorder().forget_signal(signal->value_address());
            m_free.push_back(slot);
            delete signal;
          }};
}

hsa_signal_t Signals::publish(const SharedSignal& signal) {
  m_published[signal->handle().handle] = signal;
  return signal->handle();
}

const SharedSignal& Signals::operator[](hsa_signal_t handle) const {
  require(handle.handle != 0);
  const auto found = m_published.find(handle.handle);
  require(found != m_published.end(), HSA_STATUS_ERROR_INVALID_SIGNAL);
  return found->second;
}

void Signals::destroy(hsa_signal_t handle) {
  require(handle.handle != 0);
  require(m_published.erase(handle.handle) != 0, HSA_STATUS_ERROR_INVALID_SIGNAL);
}

void Signals::announce_change() {
  m_session.scheduler().note_progress();
  m_session.platform().watch.recheck();
}

void Signals::note_poll(const SharedSignal& signal) {
  m_session.scheduler().note_signal_poll([this, layout = signal->layout] {
    const traces::SignalId id = m_session.recorder().signal_id(address_of(&layout->value));
    return fmt::format("signal {}, which stays at {}", traces::number(id),
                       hsa_signal_value_t{layout->value});
  });
  m_session.scheduler().poll(Time::zero());
}

std::optional<Signals::Passed> Signals::wait(std::span<const SignalTest> tests, Time timeout,
                                             preload::Scheduler::WaitStyle style) {
  std::optional<Passed> passed;
  const auto any_passes = [&] {
    for (std::size_t index = 0; index < tests.size() && !passed; ++index) {
      if (tests[index].passes()) passed = {index, tests[index].signal->value()};
    }
    return passed.has_value();
  };
  const auto describe_all = [&] {
    std::vector<std::string> parts;
    for (const SignalTest& test : tests) parts.push_back(describe(test));
    return fmt::to_string(fmt::join(parts, " or "));
  };

  preload::Scheduler& scheduler = m_session.scheduler();
  if (timeout != Time::zero()) {
    scheduler.wait({.is_over = std::cref(any_passes),
                    .describe = std::cref(describe_all),
                    .style = style,
                    .deadline = timeout == never ? never : scheduler.now() + timeout});
  }
  if (!any_passes() && !tests.empty()) note_poll(tests.front().signal);
  return passed;
}

void Signals::await_completion(const SharedSignal& signal) {
  const SignalTest done{signal, HSA_SIGNAL_CONDITION_LT, 1};
  wait({&done, 1}, never, preload::Scheduler::WaitStyle::spinning);
}

std::string Signals::describe(const SignalTest& test) const {
  constexpr std::array relations{"equal", "differ from", "be below", "be at least"};
  return fmt::format("signal {} to {} {} (it is {})",
                     traces::number(m_session.recorder().signal_id(test.signal->value_address())),
                     relations.at(test.condition), test.reference, test.signal->value());
}

}  // namespace copysim::hsa
