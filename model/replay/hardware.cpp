#include "model/replay/hardware.h"

#include <algorithm>
#include <charconv>

#include "common/input_error.h"
#include "model/memory/links.h"

namespace copysim::replay {
namespace {

using traces::Engine;
using traces::Operation;

/// ROCr gives a copy within one GPU to a blit kernel from this size up.
constexpr Bytes smallest_blit = 1_MiB;

std::optional<std::uint32_t> recorded_engine(std::string_view unit) {
  constexpr std::string_view kind = ".sdma";
  const std::size_t at = unit.find(kind);
  if (at == std::string_view::npos) return std::nullopt;
  std::uint32_t engine = 0;
  std::from_chars(unit.data() + at + kind.size(), unit.data() + unit.size(), engine);
  return engine;
}

/// The recorded engine, unless this machine has none like it or a runtime would take another kind.
std::uint32_t engine_for(const Operation& copy, const Costs* recorded, const Costs& target) {
  const machine::Sdma& sdma = target.machine.sdma;
  const NodeId from = target.node(copy.traffic.front().memory);
  const NodeId to = target.node(copy.traffic.back().memory);
  const auto uses_xgmi = [&](const Costs& costs) {
    return copy.direction == traces::Direction::p2p && costs.machine.sdma.xgmi_engines != 0 &&
           costs.topology.same_hive(costs.node(copy.traffic.front().memory),
                                    costs.node(copy.traffic.back().memory));
  };
  const std::optional<std::uint32_t> engine = recorded_engine(copy.unit);
  if (engine && recorded != nullptr && uses_xgmi(*recorded) == uses_xgmi(target) &&
      (*engine >= recorded->machine.sdma.engines) == (*engine >= sdma.engines) &&
      *engine < sdma.engines + sdma.xgmi_engines) {
    return *engine;
  }
  if (uses_xgmi(target)) {
    const std::uint32_t peer = target.topology.gpu_index(to) - (to > from ? 1 : 0);
    return sdma.engines + peer % sdma.xgmi_engines;
  }
  return copy.direction == traces::Direction::h2d ? 0 : std::min(1U, sdma.engines - 1);
}

}  // namespace

Hardware::Hardware(Index& index, const Costs* recorded, const Costs& target, Sink sink)
    : m_index(index),
      m_recorded(recorded),
      m_target(target),
      m_sink(std::move(sink)),
      m_recorder([this](const Operation& done) { land(done); }),
      m_platform(target.machine, m_recorder),
      m_fibers(m_platform.clock),
      m_memory(m_platform, index) {
  m_platform.moves_payloads = false;
  m_platform.recorded_slice = [this](Address kernel) { return next_slice(EventId{kernel}); };
}

/// A real device does not say what made a copy, so this chooses as ROCr does.
void Hardware::choose_unit(Operation& operation, const traces::Call* call) const {
  if (operation.engine != Engine::unknown) return;
  const bool is_large_local =
      operation.direction == traces::Direction::d2d && operation.bytes >= smallest_blit;
  if (!m_target.topology.is_gpu(m_target.node(operation.unit))) {
    operation.engine = Engine::cpu;
  } else if (is_large_local || (call != nullptr && blocks(*call))) {
    operation.engine = Engine::blit;
    operation.kernel.emplace();
    operation.signal = std::max(operation.signal, traces::SignalId{1});
  } else {
    operation.engine = Engine::sdma;
  }
}

void Hardware::submit(Operation operation, const traces::Call* call) {
  choose_unit(operation, call);
  operation.submitted = now();
  const NodeId gpu = m_target.node(operation.unit);
  const bool is_on_gpu = m_target.topology.is_gpu(gpu);
  if (operation.engine == Engine::cpu) {
    m_fibers.start([this, operation] {
      Time ready{};
      for (const traces::Cause& cause : operation.causes) {
        await(cause.event);
        ready = now();
      }
      m_fibers.sleep_until(m_target.resumes_at(operation.submitted, ready, true), 0);
      copy_with_cpu(operation);
    });
  } else if (is_on_gpu && operation.engine != Engine::sdma) {
    if (operation.kernel) rescale_kernel(operation, call != nullptr && call->bytes);
    auto& queue = m_queues.try_emplace(operation.unit, m_platform, m_memory, gpu).first->second;
    take_off(std::move(operation), nullptr, queue);
  } else if (is_on_gpu && !operation.traffic.empty() && operation.bytes > Bytes{}) {
    const std::uint32_t engine = engine_for(operation, m_recorded, m_target);
    auto& ring =
        m_engines.try_emplace({gpu, engine}, m_platform, m_memory, gpu, engine).first->second;
    take_off(std::move(operation), call, ring);
  } else {
    throw InputError("the trace has an operation that no unit could have run");
  }
}

void Hardware::take_off(Operation operation, const traces::Call* call, auto& feed) {
  if (!feed.has_room()) {
    m_fibers.block([&](const std::function<void()>& wake) {
      m_platform.watch.add({.check = [&feed, wake] { return feed.has_room() && (wake(), true); }});
    });
    operation.submitted = now();
  }
  const EventId id = operation.id;
  Flight& flight = m_flights[id] = {std::move(operation), {}, m_memory.new_signal(1)};
  Operation& kept = flight.operation;
  if (call != nullptr) {
    for (const traces::SignalId signal : call->dependencies) {
      flight.dependencies.push_back(gate_for(kept, signal));
    }
  } else if (kept.work == traces::Work::barrier) {
    flight.dependencies.push_back(gate_for(kept, std::nullopt));
  }

  Order order{kept, flight.dependencies, flight.completion};
  const NodeId gpu = m_target.node(kept.unit);
  for (traces::Traffic& side : kept.traffic) {
    const Address address = m_memory.hold(side, m_target.node(side.memory));
    (side.access == traces::Access::read ? order.source : order.destination) = address;
    m_platform.memory.view(gpu, address, 1_B, side.access);
  }
  // The model hands this back with the finished operation.
  traces::Recorder::origin() = {.call = id};
  feed.submit(order);
}

/// A signal that falls to zero when the causes that came through `signal`, or any, are over.
Address Hardware::gate_for(const Operation& operation, std::optional<traces::SignalId> signal) {
  const Address gate = m_memory.new_signal(0);
  std::int64_t& value = pointer_to<model::aql::Signal>(gate)->value;
  for (const traces::Cause& cause : operation.causes) {
    if (cause.signal == traces::SignalId::none || cause.signal != signal.value_or(cause.signal) ||
        !m_index.has(cause.event) || m_index[cause.event].end != never) {
      continue;
    }
    ++value;
    m_waiters.emplace(cause.event, [&value] { --value; });
  }
  return gate;
}

/// A slice's cycles and bytes are the same anywhere, but its waves' own pace is not.
void Hardware::rescale_kernel(Operation& kernel, bool is_runtimes_own) const {
  traces::KernelCost& cost = *kernel.kernel;
  const bool has_slices = !cost.slices.empty() && m_recorded != nullptr;
  const double grid_scale = has_slices && is_runtimes_own
                                ? static_cast<double>(m_target.machine.gpu.compute_units) /
                                      m_recorded->machine.gpu.compute_units
                                : 1;
  const FractionalTime here = m_target.wave_time(kernel, grid_scale);
  if (has_slices) {
    const FractionalTime there = m_recorded->wave_time(kernel, 1);
    for (traces::Slice& slice : cost.slices) {
      if (there > FractionalTime::zero()) slice.at_least_ns *= here / there;
    }
    return;
  }
  cost.slices = {{.cycles = static_cast<double>(cost.cycles), .at_least_ns = here.count()}};
  for (const traces::Traffic& side : kernel.traffic) {
    cost.slices.front().traffic.push_back({side.access, side.memory, side.bytes});
  }
}

std::optional<model::Load> Hardware::next_slice(EventId kernel) {
  Flight& flight = m_flights.at(kernel);
  const Operation& operation = flight.operation;
  if (!operation.kernel || flight.slice == operation.kernel->slices.size()) return std::nullopt;
  if (flight.slice == 0 && flight.slices_played == 0) {
    for (const traces::Traffic& side : operation.traffic) {
      m_platform.cache.evict(AddressRange::of(m_memory.for_cpu(side), side.span));
    }
  }

  const traces::Slice& slice = operation.kernel->slices[flight.slice];
  model::Load load{.initiator = m_target.node(operation.unit),
                   .cycles = slice.cycles,
                   .at_least = FractionalTime{slice.at_least_ns}};
  for (const traces::SliceTraffic& stream : slice.traffic) {
    load.streams.push_back({m_target.node(stream.memory), stream.access, stream.bytes});
  }
  if (++flight.slices_played >= slice.count) {
    ++flight.slice;
    flight.slices_played = 0;
  }
  return load;
}

void Hardware::land(const Operation& done) {
  auto entry = m_flights.extract(done.call);
  Flight& flight = entry.mapped();
  Operation& operation = flight.operation;
  operation.start = done.start;
  operation.end = done.end;
  if (operation.engine == Engine::sdma) operation.unit = done.unit;

  const machine::Topology& topology = m_target.topology;
  operation.links.clear();
  for (traces::Traffic& side : operation.traffic) {
    const NodeId owner = m_target.node(side.memory);
    side.memory = topology.name(owner);
    model::add_links(operation, topology, m_target.node(operation.unit), owner, side.access);
    m_memory.let_go(side);
  }
  for (const Address gate : flight.dependencies) m_memory.free_signal(gate);
  m_memory.free_signal(flight.completion);
  m_sink(operation);
  announce(operation.id, operation.end);
}

void Hardware::copy_with_cpu(Operation operation) {
  model::CpuCopy copy{.size = operation.bytes};
  for (traces::Traffic& side : operation.traffic) {
    const NodeId owner = m_target.node(side.memory);
    if (!m_target.topology.can_reach(machine::first_cpu, owner)) {
      throw InputError("the trace copies through the BAR, which gpu.large_bar = false rules out");
    }
    if (side.place) m_memory.hold(side, owner);
    if (side.access == traces::Access::read) {
      copy.source = m_memory.for_cpu(side);
    } else {
      copy.destination = m_memory.for_cpu(side);
    }
  }
  operation.start = now();
  Operation timed{.work = operation.work};
  m_fibers.block([&](const auto& wake) { m_platform.start_cpu_copy(copy, timed, wake); });
  operation.end = now();
  operation.links = timed.links;
  for (traces::Traffic& side : operation.traffic) {
    if (side.place) m_memory.let_go(side);
  }
  m_sink(operation);
  end_now(operation.id);
}

void Hardware::await(EventId event) {
  if (!m_index.has(event) || m_index[event].end != never) return;
  m_fibers.block([&](const auto& wake) { m_waiters.emplace(event, wake); });
}

void Hardware::end_now(EventId event) {
  const bool is_awaited = m_waiters.contains(event);
  announce(event, now());
  if (is_awaited) m_platform.watch.recheck();
}

void Hardware::announce(EventId event, Time end) {
  m_index[event].end = end;
  const auto [first, last] = m_waiters.equal_range(event);
  for (auto waiter = first; waiter != last; ++waiter) waiter->second();
  m_waiters.erase(first, last);
}

}  // namespace copysim::replay
