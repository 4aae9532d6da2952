#pragma once

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <span>

#include "checker/advisor.h"
#include "checker/buffers.h"
#include "checker/injector.h"
#include "checker/ordering.h"
#include "model/memory/touches.h"

namespace copysim::checker {

/// What a call says that it will copy or fill. Signals are known by the addresses of their values.
struct CopyRequest {
  struct Side {
    /// From its first byte to its last, as the program addressed it. A fill has an empty source.
    AddressRange range;
    bool has_gaps = false;
    bool is_said_to_be_on_cpu = false;
  };

  Side destination;
  Side source;
  Bytes bytes;
  std::vector<Address> dependencies;
  /// Nothing for a call that blocks.
  std::optional<Address> completion;
};

/// Work that a thread has asked for.
struct Submission {
  VectorClock clock;
  Epoch epoch;
  Actor actor;
  std::optional<CopyRequest> copy;
  /// The thread that waits for it inside the runtime, where no public wait shows that.
  std::shared_ptr<HostThread> waiter;
  std::optional<std::list<Submission*>::iterator> place_in_pending;
};

/// One API call, from `Checker::begin` to `Checker::end`.
struct Call {
  Actor actor;
  Time start{};
  std::shared_ptr<Submission> submission;
  Call* outer = nullptr;
};

/// Finds accesses that nothing orders, whatever their timing was, and other mistakes with copies.
/// It observes the model, the API calls and the hooks. All of it needs the turn, unless noted.
class Checker final : public model::Observer {
 public:
  Checker(model::Platform& platform, const CheckOptions& options);

  Ordering& ordering() { return m_ordering; }

  Token submitted() override;
  void saw_signal(std::string_view unit, Address signal) override;
  model::Touches* started(const traces::Operation& record, const Token& token,
                          Follows follows) override;
  void finished(const traces::Operation& record, std::optional<Address> signal) override;
  void failed(traces::EventId operation) override { m_failed = operation; }
  void abandoned(std::string_view unit) override;
  bool loses_completion(const traces::Operation& record, Address signal) override;

  // The API's calls.

  enum class Stack { wanted, not_wanted };
  void begin(Call& call, std::string_view name, Stack stack = Stack::wanted);
  void end(Call& call);
  /// Whether the call is to fail, as an injected fault.
  bool injects(Fault fault, const Call& call);
  void request_copy(Call& call, CopyRequest request);
  void copy_was_refused(const Call& call);
  void allocated(const Call& call, AddressRange range);
  void freeing(const Call& call, Address address);
  void locking(const Call& call, AddressRange host, std::set<std::uint64_t> agents);
  /// With no alias, the lock has failed.
  void locked(const Call& call, AddressRange host, std::optional<Address> alias);
  void unlocking(const Call& call, Address address);
  /// Everything that the program has is about to go.
  void runtime_stops();

  void created_signal(const Call& call, Address signal);
  /// Whether the program has created it, and not destroyed it.
  [[nodiscard]] bool is_signal(Address signal) const { return m_signal_origins.contains(signal); }
  void changing_signal(Address signal, Ordering::Change change);
  void destroying_signal(Address signal);
  /// The calling thread is about to block until a signal changes. Returns where to list them.
  std::vector<Address>& awaiting(traces::ThreadId thread);
  /// Must come before the calling thread, if it is waiting, gives up the turn. Most waits end
  /// without that, and have no use for their stack.
  void note_where_thread_waits();
  void wait_is_over();
  /// The calling thread has looked at the signal's value.
  void thread_saw_signal(Address signal);

  // The CPU's own accesses.

  /// Whether any access by the CPU could be a hazard now. Any thread may ask at any time.
  [[nodiscard]] bool has_unawaited_work() const {
    return m_has_unawaited_work.load(std::memory_order_relaxed);
  }
  /// `name` lasts for ever. A range may be empty. Returns whether there was a hazard.
  bool cpu_access(std::string_view name, AddressRange written, AddressRange read);
  void cpu_copy_finished(const traces::Operation& record);
  /// The calling thread seems to be polling memory, and so may have seen any bytes that have
  /// landed.
  void note_polling();
  void note_sleep();

  /// How much of some memory, as the CPU addresses it, unawaited work has touched or may touch.
  enum class Stake { none, part, all_or_unknown };
  Stake stake_in(AddressRange range);
  /// The whole pages, as the CPU addresses them, of each buffer that the program may touch.
  std::vector<AddressRange> pages_of_buffers();
  /// Is called whenever a thread goes back to the program with work submitted or waited for.
  std::function<void()> on_change;
  /// Is called before the runtime takes any of the buffers back.
  std::function<void()> before_release;

  // The end of the process.

  /// Lines to add to the finding that stops it.
  std::string explain_fault();
  std::string explain_cpu_fault(Address address);
  std::string explain_hang();
  void process_exits();

 private:
  struct Running {
    std::shared_ptr<Submission> submission;
    std::pair<const std::string, UnitOrder>* unit = nullptr;
    Follows follows{};
    VectorClock clock;
    /// Given early if the host may have seen its bytes land.
    std::optional<Epoch> epoch;
    model::Touches touches;
    bool is_independent = false;
  };

  std::pair<const std::string, UnitOrder>& unit_named(std::string_view label);
  std::shared_ptr<Submission> submit(const Actor& actor);
  void retire(Submission& submission);
  Epoch epoch_of(Running& operation);
  void check_touches(Running& operation, const traces::Operation& record);
  void check_kernel_bounds(const model::Touches::Entry& entry, const Actor& actor);

  /// `Ordering::enter`, with what the thread may have learnt from flags in memory.
  HostThread& enter();
  void leave();
  /// Nothing for memory that no GPU can touch, or that is the runtime's.
  std::optional<AccessRecord> record_of(AddressRange range, traces::Access access);
  /// What a copy says that it will touch, where it says so exactly.
  std::vector<AccessRecord> requested_accesses(const Submission& submission);
  enum class Keep { no, yes };
  bool check(AccessRecord&& access, const VectorClock& clock, Keep keep);
  bool check_against_free_copies(const AccessRecord& access);
  /// Whether a thread may have polled its bytes, though it has yet to signal.
  [[nodiscard]] bool may_have_been_seen(const Submission& submission) const;
  bool check_on_host(AccessRecord access);
  bool is_excused(const AccessRecord& first, const AccessRecord& second);
  void report(const AccessRecord& earlier, const AccessRecord& later, Address first_shared);
  void add_origin(Address address, std::vector<Mention>& mentions) const;
  void check_side(const CopyRequest::Side& side, std::string_view role, const Actor& actor);
  void check_release(const Actor& releaser, AddressRange range);

  [[nodiscard]] std::string name_of_signal(Address signal) const;
  void explain_signal(Address signal, std::vector<Address>& awaited, std::vector<Mention>& chain);

  model::Platform& m_platform;
  Reporter m_reporter;
  Advisor m_advisor;
  Injector m_injector;
  Ordering m_ordering;
  AccessHistory m_history;
  Buffers m_buffers;

  std::map<std::string, UnitOrder, std::less<>> m_units;
  std::list<Submission*> m_pending;
  std::map<traces::EventId, Running> m_running;
  VectorClock m_device_accesses;
  std::atomic<bool> m_has_unawaited_work = false;
  std::size_t m_next_sweep = 0;
  traces::EventId m_failed{};

  /// The advice for HIP counts its waits, by their stacks.
  bool m_has_met_hip = false;
  Address m_polled_signal = 0;
  std::unordered_map<Address, Site> m_signal_origins;
  /// Why a signal that some call promised to decrement will stay as it is.
  std::map<Address, Mention> m_broken_promises;
};

}  // namespace copysim::checker
