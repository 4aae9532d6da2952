#pragma once

#include <hsa/amd_hsa_signal.h>

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <unordered_map>

#include "hsa_shim/api/signal_condition.h"
#include "hsa_shim/runtime/owned_memory.h"
#include "preload/session.h"

namespace copysim::hsa {

/// A handle points to `layout`, which HIP and the hardware read directly.
struct Signal {
  amd_signal_t* layout = nullptr;
  /// For a doorbell: what a store does in place of changing the value.
  std::function<void(std::uint64_t)> ring;
  bool has_copy_times = false;

  [[nodiscard]] hsa_signal_t handle() const { return {address_of(layout)}; }
  [[nodiscard]] hsa_signal_value_t value() const { return layout->value; }
  [[nodiscard]] Address value_address() const { return address_of(&layout->value); }
  [[nodiscard]] bool interrupts() const { return layout->event_mailbox_ptr != 0; }
};

/// Whoever waits on a signal shares it, so destroying it meanwhile is safe.
using SharedSignal = std::shared_ptr<Signal>;

struct SignalTest {
  SharedSignal signal;
  hsa_signal_condition_t condition = HSA_SIGNAL_CONDITION_EQ;
  hsa_signal_value_t reference = 0;

  [[nodiscard]] bool passes() const { return holds(signal->value(), condition, reference); }
};

class Signals {
 public:
  enum class Wakes { pollers_only, sleepers_too };

  struct Passed {
    std::size_t index = 0;
    hsa_signal_value_t value = 0;
  };

  explicit Signals(preload::Session& session) : m_session(session) {}

  /// A signal that the program cannot name until it is published.
  SharedSignal make(hsa_signal_value_t value, Wakes wakes);
  hsa_signal_t publish(const SharedSignal& signal);
  [[nodiscard]] const SharedSignal& operator[](hsa_signal_t handle) const;
  void destroy(hsa_signal_t handle);
  void destroy_all() { m_published.clear(); }

  /// Tells the hardware and the other threads that the host has changed a value.
  void announce_change();
  /// Counts a look at the signal towards noticing a program that polls for ever.
  void note_poll(const SharedSignal& signal);
  /// The first test to pass, or nothing if the time runs out.
  std::optional<Passed> wait(std::span<const SignalTest> tests, Time timeout,
                             preload::Scheduler::WaitStyle style);

  /// Blocks until a completion signal of the runtime's own has been decremented.
  void await_completion(const SharedSignal& signal);

 private:
  struct Slot {
    amd_signal_t layout;
    std::uint64_t mailbox;
  };

  [[nodiscard]] std::string describe(const SignalTest& test) const;

  preload::Session& m_session;
  std::deque<OwnedMemory> m_pages;
  std::deque<Slot*> m_free;
  std::uint32_t m_events = 0;
  std::unordered_map<std::uint64_t, SharedSignal> m_published;
};

}  // namespace copysim::hsa
