#include "model/replay/costs.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/input_error.h"
#include "model/amd/gfx9/shape.h"
#include "model/host/call_costs.h"

namespace copysim::replay {

NodeId MachineCosts::node(std::string_view name) const {
  name = name.substr(0, name.find('.'));
  for (const NodeId each : topology.nodes()) {
    if (topology.name(each) == name) return each;
  }
  if (name.empty() || name.starts_with("cpu")) return machine::first_cpu;
  throw InputError(fmt::format("the trace uses {}, and {} has gpu.count = {}", name, machine.name,
                               machine.gpu.count));
}

Time MachineCosts::signal_delay(NodeId gpu) const {
  return topology.is_gpu(gpu) ? topology.round_trip(gpu, machine::first_cpu) / 2 : Time::zero();
}

Time MachineCosts::longest_signal_delay() const {
  Time longest{};
  for (const NodeId gpu : topology.gpus()) longest = std::max(longest, signal_delay(gpu));
  return longest;
}

Time MachineCosts::resumes_at(Time begin, Time ready, bool may_sleep) const {
  return ready <= begin ? begin
                        : ready + model::time_to_wake(machine.host, ready - begin, may_sleep);
}

Time MachineCosts::cost_of(const std::optional<traces::HostActivity>& activity,
                           std::int64_t own_calls, std::optional<machine::RocmRelease> hip) const {
  const traces::HostActivity usual;
  const traces::HostActivity& counts = activity ? *activity : usual;
  const machine::Host& host = machine.host;
  return host.call * (static_cast<std::int64_t>(counts.calls.value_or(1)) - own_calls) +
         host.clock_read * static_cast<std::int64_t>(counts.clock_reads.value_or(0)) +
         host.yield * static_cast<std::int64_t>(counts.yields.value_or(0)) +
         model::time_in_hip(machine.rocm.hip_costs(machine.rocm.release_with(hip)), counts);
}

FractionalTime MachineCosts::wave_time(const traces::Operation& kernel, double grid_scale) const {
  namespace gfx9 = model::gfx9;
  Time slowest_load{};
  for (const traces::Traffic& side : kernel.traffic) {
    if (side.access != traces::Access::read) continue;
    slowest_load =
        std::max(slowest_load, topology.round_trip(node(kernel.unit), node(side.memory)));
  }
  const traces::KernelCost& cost = *kernel.kernel;
  const double slots = machine.gpu.compute_units * gfx9::simds_per_compute_unit *
                       gfx9::waves_per_simd(machine.gpu.target);
  const FractionalTime all_waves =
      static_cast<double>(cost.cycles) * gfx9::cycle_time(machine.gpu) +
      static_cast<double>(cost.stalls) * slowest_load;
  return all_waves / std::clamp(static_cast<double>(cost.waves) * grid_scale, 1.0, slots);
}

}  // namespace copysim::replay
