#pragma once

#include "model/machine/topology.h"
#include "traces/records.h"

namespace copysim::replay {

using machine::NodeId;

/// One machine, as far as a replay has to work out its times without the hardware's help.
class MachineCosts {
 public:
  explicit MachineCosts(machine::Machine description)
      : machine(std::move(description)), topology(machine) {}
  MachineCosts(const MachineCosts&) = delete;
  MachineCosts& operator=(const MachineCosts&) = delete;

  /// The node that a memory's or a unit's name starts with. A CPU that this machine lacks is taken
  /// to be its first. Throws InputError for a GPU that it lacks.
  [[nodiscard]] NodeId node(std::string_view name) const;

  /// From the end of a GPU's work until its signal changes.
  [[nodiscard]] Time signal_delay(NodeId gpu) const;
  [[nodiscard]] Time longest_signal_delay() const;

  /// When a thread that waits from `begin` goes on, if its signal changes at `ready`.
  [[nodiscard]] Time resumes_at(Time begin, Time ready, bool may_sleep) const;

  /// What the thread's calls and clock reads cost, apart from the record's `own_calls`.
  [[nodiscard]] Time cost_of(const std::optional<traces::HostActivity>& activity,
                             std::int64_t own_calls, std::optional<machine::RocmRelease> hip) const;

  /// How long a kernel's waves need if nothing else holds them up. A runtime sizes its own kernels'
  /// grids by the GPU, and `grid_scale` allows for that.
  [[nodiscard]] FractionalTime wave_time(const traces::Operation& kernel, double grid_scale) const;

  const machine::Machine machine;
  const machine::Topology topology;
};

}  // namespace copysim::replay
