#pragma once

#include <map>
#include <unordered_map>

#include "model/replay/fibers.h"
#include "model/replay/rings.h"

namespace copysim::replay {

/// The machine of a replay. It takes recorded operations, and says when events are over.
/// An operation waits for the very events that it waited for before, whatever signals were reused.
class Hardware {
 public:
  /// Receives each operation as it ends, with its new times.
  using Sink = std::function<void(const traces::Operation&)>;

  Hardware(Index& index, const Costs* recorded, const Costs& target, Sink sink);

  Fibers& fibers() { return m_fibers; }
  Memory& memory() { return m_memory; }
  [[nodiscard]] Time now() const { return m_platform.clock.now(); }

  // For a fiber, which they may suspend.

  /// `call` is what submitted it, if that is known. Its `called` must be the new time.
  void submit(traces::Operation operation, const traces::Call* call);
  /// Returns when the CPU has made the copy.
  void copy_with_cpu(traces::Operation operation);
  /// Returns when an event that the trace has is over, and its signal has changed.
  void await(EventId event);

  /// For an event that no hardware ends.
  void end_now(EventId event);

 private:
  struct Flight {
    traces::Operation operation;
    std::vector<Address> dependencies;
    Address completion = 0;
    std::size_t slice = 0;
    std::uint64_t slices_played = 0;
  };

  void choose_unit(traces::Operation& operation, const traces::Call* call) const;
  void rescale_kernel(traces::Operation& kernel, bool is_runtimes_own) const;
  void take_off(traces::Operation operation, const traces::Call* call, auto& feed);
  Address gate_for(const traces::Operation& operation, std::optional<traces::SignalId> signal);
  std::optional<model::Load> next_slice(EventId kernel);
  void land(const traces::Operation& done);
  void announce(EventId event, Time end);

  Index& m_index;
  const Costs* m_recorded;
  const Costs& m_target;
  Sink m_sink;
  traces::Recorder m_recorder;
  model::Platform m_platform;
  Fibers m_fibers;
  Memory m_memory;
  std::map<std::pair<NodeId, std::uint32_t>, SdmaFeed> m_engines;
  std::map<std::string_view, AqlFeed> m_queues;
  std::unordered_map<EventId, Flight> m_flights;
  std::multimap<EventId, std::function<void()>> m_waiters;
};

}  // namespace copysim::replay
