#pragma once

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <span>

#include "checker/buffers.h"
#include "checker/happens_before.h"
#include "checker/options/check_options.h"
#include "checker/reporter.h"
#include "checker/stream_races.h"
#include "model/memory/touches.h"
#include "model/platform.h"

namespace copysim::checker {

using events::CopyRequest;

/// Work that a thread has asked for.
struct SubmittedWork {
  VectorClock clock;
  Epoch epoch;
  Actor actor;
  std::optional<CopyRequest> copy;
  /// The thread that waits for it inside the runtime, where no public wait shows that.
  std::shared_ptr<HostThread> waiter;
  std::optional<std::list<SubmittedWork*>::iterator> place_in_pending;
};

/// Finds accesses that nothing orders, whatever their timing was, and other mistakes with copies.
///
/// Each thread, submission and operation has a vector clock of what happened before it. Work starts
/// with its thread's clock, and learns from the signals that it waits for and from its engine or
/// queue. Its own signal passes that on to whoever waits for it. When an operation finishes, the
/// bytes that it touched are compared with a history of earlier accesses, and one that conflicts
/// and that its clock does not know is a hazard. The CPU's accesses and releases are compared
/// likewise.
///
/// That is the order which the hardware gives. HIP promises less, since it may put two streams on
/// one queue or on two. So the work of HIP calls is compared a second time, by `StreamOrder`.
///
/// All of it needs the turn.
class Checker final : public events::Observer {
 public:
  Checker(model::Platform& platform, Reporter& reporter, const CheckOptions& options);

  void hip_call_began(events::ActiveHipCall& call) override;
  void hip_call_ended(const events::ActiveHipCall& call) override;
  void call_began(events::ApiCall& call) override;
  void call_ended(events::ApiCall& call) override;
  void blocking_on(std::span<const Address> signals) override;
  void wait_ended(const events::SignalWait& wait) override { thread_saw_signal(wait.signal); }
  void signal_destroyed(Address signal) override;
  void runtime_stopping() override;

  void submitted(events::Submission& submission) override;
  void signal_seen(std::string_view unit, Address signal,
                   std::vector<events::Cause>& causes) override;
  void operation_started(const events::Operation& record, const events::Submission& submission,
                         Follows follows, model::Touches*& touches) override;
  void completion_dropped(const events::Operation& record, Address signal) override;
  void operation_finished(events::Operation& record, std::optional<Address> signal) override;
  void operation_failed(events::EventId operation) override { m_failed = operation; }
  void unit_abandoned(std::string_view unit) override;

  void cpu_accessed(std::string_view name, AddressRange written, AddressRange read) override {
    check_cpu_access(name, written, read);
  }

  void thread_spawned(const events::ThreadState& child) override { m_order.spawn(child); }
  void thread_ending(const void* handle) override { m_order.end_thread(handle); }
  void released(const void* object) override { m_order.release(object); }
  void acquired(const void* object) override { m_order.acquire(object); }
  void acquired_unseen() override { m_order.acquire_from_any_thread(); }
  /// The thread may have seen any bytes that have landed.
  void polled() override;
  void slept() override;
  /// Most waits end without this, and have no use for their stack.
  void yielding_turn() override;

  void explain(events::FindingKind kind, std::optional<Address> cpu_fault,
               std::string& message) override;

  // For checking the CPU's plain loads and stores.

  /// Whether any access by the CPU could be a hazard now.
  [[nodiscard]] bool has_unawaited_work() const { return m_platform.events.wants_cpu_accesses; }
  /// Returns whether there was a hazard.
  bool check_cpu_access(std::string_view name, AddressRange written, AddressRange read);

  /// How much of some memory, as the CPU addresses it, unawaited work has touched or may touch.
  enum class PendingUse { none, part, all_or_unknown };
  PendingUse pending_use_of(AddressRange range);
  /// The whole pages, as the CPU addresses them, of each buffer that the program may touch.
  std::vector<AddressRange> pages_of_buffers();
  /// Is called whenever a thread goes back to the program with work submitted or waited for.
  std::function<void()> on_change;
  /// Is called before the runtime takes any of the buffers back.
  std::function<void()> before_release;

 private:
  static constexpr std::size_t records_between_sweeps = 16;

  struct Running {
    std::shared_ptr<SubmittedWork> submission;
    std::pair<const std::string, UnitOrder>* unit = nullptr;
    Follows follows{};
    VectorClock clock;
    /// Given early if the host may have seen its bytes land.
    std::optional<Epoch> epoch;
    model::Touches touches;
  };

  // What each kind of request means as its call begins, and as it ends.
  void begin(events::ApiCall& call, const CopyRequest& copy);
  void begin(events::ApiCall& call, const events::FreeRequest& request);
  void begin(events::ApiCall& call, const events::PinRequest& request);
  void begin(events::ApiCall& call, const events::UnpinRequest& request);
  void begin(events::ApiCall& call, const events::SignalWrite& write);
  void begin(events::ApiCall& /*call*/, const auto& /*other*/) {}
  void end(events::ApiCall& call, const CopyRequest& copy);
  void end(events::ApiCall& call, const events::AllocationRequest& request);
  void end(events::ApiCall& call, const events::PinRequest& request);
  void end(events::ApiCall& call, const events::SignalRequest& request);
  void end(events::ApiCall& call, const events::SignalWrite& write);
  void end(events::ApiCall& /*call*/, const auto& /*other*/) {}

  Actor actor_of(const events::ApiCall& call) {
    return Actor::of(call, m_platform.events.caller().id);
  }
  /// Whether the program has created it, and not destroyed it.
  [[nodiscard]] bool is_signal(Address signal) const { return m_signal_origins.contains(signal); }
  void thread_saw_signal(Address signal);
  std::string explain_fault();
  std::string explain_hang();

  std::pair<const std::string, UnitOrder>& unit_named(std::string_view label);
  std::shared_ptr<SubmittedWork> submit(const Actor& actor);
  void retire(SubmittedWork& submission);
  Epoch epoch_of(Running& operation);
  void check_touches(Running& operation, const events::Operation& record);
  void check_kernel_bounds(const model::Touches::Entry& entry, const Actor& actor);

  /// Ties it to the HIP call that makes it, if any. A doorbell has no `copy`.
  void join_stream(SubmittedWork& submission, const CopyRequest* copy);
  void add_programs_buffer(AddressRange range);
  void note_signalling_through_memory(const Running& operation);
  /// Whether the caller is one of the program's threads, outside any HIP call.
  bool is_programs_own_code();
  void update_interest_in_cpu();

  /// `HappensBefore::enter`, with what the thread may have learnt from flags in memory.
  HostThread& enter();
  void leave();
  /// Nothing for memory that no GPU can touch, or that is the runtime's.
  std::optional<AccessRecord> record_of(AddressRange range, events::Access access);
  /// What a copy says that it will touch, where it says so exactly.
  std::vector<AccessRecord> requested_accesses(const SubmittedWork& submission);
  enum class Keep { no, yes };
  bool check(AccessRecord&& access, const VectorClock& clock, Keep keep);
  bool check_against_free_copies(const AccessRecord& access);
  /// Whether a thread may have polled its bytes, though it has yet to signal.
  [[nodiscard]] bool may_have_been_seen(const SubmittedWork& submission) const;
  bool check_on_host(AccessRecord access);
  bool is_excused(const AccessRecord& first, const AccessRecord& second);
  void report(const AccessRecord& earlier, const AccessRecord& later, Address first_shared);
  void add_origin(Address address, std::vector<Mention>& mentions) const;
  void check_side(const CopyRequest::Side& side, std::string_view role, const Actor& actor);
  void check_release(const Actor& releaser, AddressRange range);

  [[nodiscard]] std::string name_of_signal(Address signal) const;
  void explain_signal(Address signal, std::vector<Address>& awaited, std::vector<Mention>& chain);

  model::Platform& m_platform;
  Reporter& m_reporter;

  HappensBefore m_order;
  AccessHistory m_history;
  ProgramBuffers m_buffers;
  StreamOrder m_streams;
  StreamRaces m_stream_races;

  std::map<std::string, UnitOrder, std::less<>> m_units;
  std::list<SubmittedWork*> m_pending;
  std::map<events::EventId, Running> m_running;
  VectorClock m_device_accesses;

  std::size_t m_next_sweep = 0;
  std::size_t m_next_stream_sweep = 0;
  events::EventId m_failed{};

  Address m_polled_signal = 0;
  std::unordered_map<Address, StackId> m_signal_origins;
  /// Why a signal that some call promised to decrement will stay as it is.
  std::map<Address, Mention> m_broken_promises;
};

}  // namespace copysim::checker
