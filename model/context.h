#pragma once

#include <functional>
#include <optional>

#include "model/clock.h"
#include "model/fabric/load.h"
#include "model/host/cache.h"
#include "model/machine/topology.h"
#include "model/memory/address_space.h"
#include "model/memory/memory_watch.h"
#include "model/observer.h"
#include "traces/recorder.h"

namespace copysim::model {

/// What every part of one machine shares.
struct Context {
  Context(machine::Machine description, traces::Recorder& trace)
      : machine(std::move(description)),
        topology(machine),
        recorder(trace),
        memory(topology, clock, recorder),
        cache(machine.host) {}

  /// The GPUs' timestamp counter, which runs at 1 GHz.
  [[nodiscard]] std::uint64_t tick() const { return (first_tick + clock.now()).count(); }

  const machine::Machine machine;
  const machine::Topology topology;
  traces::Recorder& recorder;
  Clock clock;
  AddressSpace memory;
  MemoryWatch watch;
  Cache cache;
  Time first_tick{1};
  /// If not, DMA takes its time but leaves memory untouched.
  bool moves_payloads = true;
  /// If set, kernels are not executed. This gives the next slice of the one that a dispatch names,
  /// and nothing once it is over.
  std::function<std::optional<Load>(Address kernel)> recorded_slice;
  Observer* observer = &Observer::none();
  /// Receives the event id of each interrupt that a GPU raises.
  std::function<void(std::uint32_t)> interrupt = [](std::uint32_t) {};
};

/// Who rang a doorbell, and when.
struct Submission {
  traces::Origin origin;
  Time at{};
  Observer::Token token;

  static Submission now(const Context& context) {
    traces::Origin origin = traces::Recorder::origin();
    if (origin.call == traces::EventId::none) origin.called = context.clock.now();
    return {origin, context.clock.now(), context.observer->submitted()};
  }

  /// Opens the record of an operation that starts now.
  [[nodiscard]] traces::Operation begin(Context& context, traces::Work work,
                                        std::string_view unit) const {
    return {.id = context.recorder.next_event(),
            .work = work,
            .unit = unit,
            .call = origin.call,
            .thread = origin.thread,
            .called = origin.called,
            .submitted = at,
            .start = context.clock.now()};
  }
};

}  // namespace copysim::model
