#pragma once

#include <span>
#include <string>

#include "events/qpu_records.h"
#include "events/thread_state.h"

namespace copysim::model {
struct Touches;
}

namespace copysim::events {

/// The call during which work was set in motion.
struct Origin {
  EventId call{};
  ThreadId thread{};
  Time called{};
  Attribution by;
};

/// The work that one doorbell handed to the hardware.
struct Submission {
  Origin origin;
  Time at{};
  /// For the observer that follows that work. It goes when the work has.
  std::shared_ptr<void> attachment;
};

/// What an operation follows, among those of its own engine or queue.
enum class Follows { nothing, barriers, all_packets, all_copies };

/// An event that is over when it is told, and is its own record.
using Notice = std::variant<Allocation, Release, Thread, Finding, Unrepeatable, Exit, Library, Site,
                            HipCall, RangeStart, RangeEnd, QpuProfile, VpmDma>;

/// Is told all that happens in a process, and overrides what it cares for. The calling thread is
/// `EventStream::caller()`. A signal is known by the address of its value, and a unit, which is an
/// engine or a queue, by its label.
///
/// Observers are told in the order of their subscription, but of the end of a call or an operation
/// in the reverse order.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void noticed(const Notice& /*notice*/) {}

  // The program's calls.

  virtual void hip_call_began(ActiveHipCall& /*call*/) {}
  /// A query that finds its work unfinished has no end.
  virtual void hip_call_ended(const ActiveHipCall& /*call*/) {}
  virtual void call_began(ApiCall& /*call*/) {}
  virtual void call_ended(ApiCall& /*call*/) {}
  /// The thread is about to block until one of them changes. With none, it has gone on.
  virtual void blocking_on(std::span<const Address> /*signals*/) {}
  virtual void wait_ended(const SignalWait& /*wait*/) {}
  virtual void signal_destroyed(Address /*signal*/) {}
  /// All that the program has from the runtime is about to go.
  virtual void runtime_stopping() {}

  // The hardware.

  virtual void submitted(Submission& /*submission*/) {}
  /// The unit has waited for the signal. Whoever knows what wrote it adds that to `causes`.
  virtual void signal_seen(std::string_view /*unit*/, Address /*signal*/,
                           std::vector<Cause>& /*causes*/) {}
  /// To learn which bytes it touches, set `touches` to something that lasts until it finishes.
  virtual void operation_started(const Operation& /*operation*/, const Submission& /*submission*/,
                                 Follows /*follows*/, model::Touches*& /*touches*/) {}
  /// Set `is_dropped` to keep the operation from signalling.
  virtual void about_to_signal(const Operation& /*operation*/, bool& /*is_dropped*/) {}
  virtual void completion_dropped(const Operation& /*operation*/, Address /*signal*/) {}
  /// `signal` already has its new value.
  virtual void operation_finished(Operation& /*operation*/, std::optional<Address> /*signal*/) {}
  /// It is about to end the process with a finding.
  virtual void operation_failed(EventId /*operation*/) {}
  /// Its unfinished operations never will finish.
  virtual void unit_abandoned(std::string_view /*unit*/) {}

  // The CPU's own accesses, while `EventStream::wants_cpu_accesses` is set.

  /// `name` lasts for ever. A range may be empty.
  virtual void cpu_accessed(std::string_view /*name*/, AddressRange /*written*/,
                            AddressRange /*read*/) {}
  /// libc or the kernel is about to touch this, for an access that is told as above.
  virtual void library_will_touch(AddressRange /*range*/) {}
  /// The thread begins a timed copy of its own, such as a `memcpy`.
  virtual void cpu_copy_began(Operation& /*copy*/) {}

  // Threads.

  virtual void thread_spawned(const ThreadState& /*child*/) {}
  /// Whoever then acquires `handle` follows all that the thread did.
  virtual void thread_ending(const void* /*handle*/) {}
  /// `object` is a mutex, a semaphore or the like.
  virtual void released(const void* /*object*/) {}
  virtual void acquired(const void* /*object*/) {}
  /// The thread has waited for some other, by means that no hook sees.
  virtual void acquired_unseen() {}
  /// It seems to be polling memory.
  virtual void polled() {}
  virtual void slept() {}
  virtual void yielding_turn() {}
  virtual void returning_to_program() {}

  // The process.

  virtual void gpu_opened() {}
  /// In the child.
  virtual void forked() {}
  /// May add lines to the finding that ends the process. A fault by the CPU has an address.
  virtual void explain(FindingKind /*kind*/, std::optional<Address> /*cpu_fault*/,
                       std::string& /*message*/) {}
};

}  // namespace copysim::events
