#include "cli/accuracy/estimate.h"

#include <algorithm>

#include "model/amd/sdma_timing.h"
#include "model/fabric/channels.h"
#include "model/host/cpu_timing.h"

namespace copysim::accuracy {
namespace {

using machine::first_cpu;
using machine::NodeId;
using model::Access;
using model::Load;
using Span = FractionalTime;

/// ROCr gives a copy within one GPU to a blit kernel from this size up.
constexpr Bytes smallest_blit = 1_MiB;
/// HIP waits this long for a copy before it queues a barrier instead.
constexpr Span hip_patience{10'000};
constexpr Address pageable_start = Address{1} << 40;
constexpr Address pinned_start = Address{2} << 40;

struct Ends {
  NodeId from{};
  NodeId to{};

  [[nodiscard]] Ends reversed() const { return {to, from}; }
};

class Estimator {
 public:
  explicit Estimator(const machine::Machine& machine)
      : m_machine(machine),
        m_host(machine.host),
        m_topology(machine),
        m_channels(machine, m_topology) {}

  Span time_of(const Experiment& experiment) {
    m_job = experiment;
    m_gpu = m_topology.is_gpu(m_job.source) ? m_job.source : m_job.destination;
    if (is_timed_by_engine(m_job.operation)) {
      return on_engine({m_job.source, m_job.destination}, m_job.bytes,
                       m_job.operation == Operation::copy_both_ways);
    }
    return uses_hip(m_job.operation) ? by_hip() : by_host_clock() + m_host.clock_read;
  }

 private:
  [[nodiscard]] Ends up() const { return {first_cpu, m_gpu}; }
  [[nodiscard]] Ends down() const { return {m_gpu, first_cpu}; }
  [[nodiscard]] Span signal_trip() const { return m_topology.round_trip(m_gpu, first_cpu) / 2; }
  [[nodiscard]] Span submission() const { return 2 * m_host.call + m_host.submit; }
  [[nodiscard]] NodeId copier(Ends ends) const {
    return m_topology.is_gpu(ends.from) ? ends.from : ends.to;
  }

  /// Until the last of the loads is through.
  [[nodiscard]] Span together(std::initializer_list<Load> loads) const {
    std::vector<model::Channels::Request> requests;
    std::vector<model::Claim*> claims;
    requests.reserve(loads.size());
    for (const Load& load : loads) {
      claims.push_back(&requests.emplace_back(m_channels.request(load)).claim);
    }
    model::share_fairly(m_channels.capacities(), claims);
    Span longest{};
    for (const auto& [claim, size] : requests) longest = std::max(longest, Span{size / claim.rate});
    return longest;
  }

  [[nodiscard]] Load kernel_load(Ends ends, Bytes size) const {
    Load load{.initiator = copier(ends)};
    if (m_job.operation != Operation::hip_kernel_write) {
      load.streams.push_back({ends.from, Access::read, size});
      load.at_least = m_topology.round_trip(load.initiator, ends.from);
    }
    if (m_job.operation != Operation::hip_kernel_read) {
      load.streams.push_back({ends.to, Access::write, size});
    }
    return load;
  }

  [[nodiscard]] Span by_kernel(Ends ends, Bytes size, bool both_ways = false) const {
    const Load load = kernel_load(ends, size);
    return m_machine.aql.launch + m_machine.aql.release +
           (both_ways ? together({load, kernel_load(ends.reversed(), size)}) : together({load}));
  }

  [[nodiscard]] Span by_sdma(Ends ends, Bytes size, bool both_ways) const {
    const auto load = [&](Ends way) {
      return model::sdma_copy_load(m_machine.sdma, m_topology, copier(way), way.from, way.to,
                                   {size});
    };
    const auto drain = [&](Ends way) { return m_topology.round_trip(copier(way), way.from); };
    if (!both_ways) return m_machine.sdma.setup + together({load(ends)}) + drain(ends);
    return m_machine.sdma.setup + together({load(ends), load(ends.reversed())}) +
           std::max(drain(ends), drain(ends.reversed()));
  }

  /// Between the timestamps of an asynchronous copy.
  [[nodiscard]] Span on_engine(Ends ends, Bytes size, bool both_ways = false) const {
    const bool is_blit = !m_job.sdma || (ends.from == ends.to && size >= smallest_blit);
    return is_blit ? by_kernel(ends, size, both_ways) : by_sdma(ends, size, both_ways);
  }

  [[nodiscard]] Span queue_start() const { return m_machine.aql.doorbell + m_machine.aql.packet; }
  /// From a doorbell to the return of a wait, without the work itself.
  [[nodiscard]] Span round_work(bool by_engine) const {
    return (by_engine ? m_machine.sdma.doorbell : queue_start()) + signal_trip() +
           m_host.wake_spinning;
  }
  /// How long a copy keeps its engine from the next one.
  [[nodiscard]] Span turn(Span work) const {
    return work + signal_trip() + 2 * m_machine.sdma.packet;
  }

  [[nodiscard]] Span queued(Ends ends, int copies) const {
    const Span work = on_engine(ends, m_job.bytes);
    const Span done = submission() + round_work(m_job.sdma) + work +
                      (copies - 1) * std::max(submission(), turn(work));
    return std::max(done, copies * submission() + m_host.wait);
  }

  [[nodiscard]] Span both_ways() const {
    const Span second = std::max(submission() + on_engine(down(), m_job.bytes),
                                 on_engine(up(), m_job.bytes, true) + submission() / 2);
    return submission() + round_work(m_job.sdma) + second;
  }

  [[nodiscard]] Span blocking(Ends ends) const {
    return m_host.call + m_host.submit + round_work(false) + by_kernel(ends, m_job.bytes);
  }

  /// What one piece of a copy through pinned buffers costs, once the caches have settled.
  struct Piece {
    Span cpu{};
    Span snoop{};
  };

  [[nodiscard]] Piece piece(bool upwards, Bytes chunk, std::uint64_t buffers, bool has_dma) const {
    constexpr std::uint64_t most_pieces = 8;
    const std::uint64_t pieces =
        std::min(divide_up(m_job.bytes.count(), chunk.count()), most_pieces);
    model::Cache cache(m_host);
    Piece last;
    for (std::uint64_t step = 0; step < 2 * pieces; ++step) {
      const std::uint64_t index = step % pieces;
      if (step == pieces && pieces * chunk.count() < m_job.bytes.count()) {
        cache.copy({pageable_start + pieces * chunk.count(), pageable_start + m_job.bytes.count()},
                   {});
      }
      const auto pageable = AddressRange::of(pageable_start + index * chunk.count(), chunk);
      const auto buffer =
          AddressRange::of(pinned_start + index % buffers * 2 * chunk.count(), chunk);
      if (has_dma && !upwards) last.snoop = cache.evict(buffer);
      last.cpu = upwards ? cache.copy(pageable, buffer) : cache.copy(buffer, pageable);
      if (has_dma && upwards) last.snoop = cache.evict(buffer);
    }
    return last;
  }

  [[nodiscard]] Span staged() const {
    const bool upwards = m_job.operation == Operation::staged_h2d;
    const Bytes chunk = std::min(m_job.chunk, m_job.bytes);
    const double pieces = m_job.bytes.as_double() / chunk.as_double();
    const double buffers = std::min<double>(m_job.buffers, std::ceil(pieces));
    const auto [cpu, snoop] = piece(upwards, chunk, m_job.buffers, true);
    const Span work = on_engine(upwards ? up() : down(), chunk) + snoop;
    const Span wait = m_host.wait + m_host.call;
    const Span alone = submission() + std::max(round_work(m_job.sdma) + work, wait) + cpu;
    if (m_job.operation == Operation::rounds_d2h) {
      const Span first = std::max(alone, buffers * submission() + wait + cpu);
      return (first + (buffers - 1) * std::max(cpu + wait, turn(work))) * pieces / buffers;
    }
    return alone +
           (pieces - 1) * std::max({cpu + submission() + wait, alone / buffers, turn(work)});
  }

  [[nodiscard]] Span through_bar(bool upwards) const {
    model::Cache cache(m_host);
    const model::CpuSide host{first_cpu, AddressRange::of(pageable_start, m_job.bytes)};
    const model::CpuSide device{m_gpu, AddressRange::of(pinned_start, m_job.bytes)};
    const auto copy = [&] {
      return model::cpu_copy_load(m_host, m_topology, cache, upwards ? host : device,
                                  upwards ? device : host);
    };
    copy();
    return together({copy()});
  }

  [[nodiscard]] Span paged(const machine::PagedCost& cost) const {
    return m_host.call + cost.over(AddressRange::of(0, m_job.bytes));
  }

  [[nodiscard]] Span by_host_clock() const {
    using enum Operation;
    const Bytes size = m_job.bytes;
    const Span after_copy = signal_trip() + m_host.call - m_host.clock_read;
    switch (m_job.operation) {
      case call: return m_host.call - m_host.clock_read;
      case allocate_device: return m_host.call + m_host.allocate;
      case wake_spinning: return after_copy + m_host.wake_spinning;
      case wake_sleeping: return after_copy + m_host.wake_sleeping;
      case submit_only: return submission();
      case dma_h2d: return queued(up(), 1);
      case dma_d2h: return queued(down(), 1);
      case dma_both_ways: return both_ways();
      case dma_h2d_4_queued: return queued(up(), 4);
      case dma_d2h_4_queued: return queued(down(), 4);
      case blit_h2d: return blocking(up());
      case blit_d2h: return blocking(down());
      case blit_d2d: return blocking({m_gpu, m_gpu});
      case cpu_copy_to_pinned:
      case cpu_copy_from_pinned: return piece(true, size, 1, false).cpu;
      case cpu_copy_after_dma_read: return piece(true, size, 1, true).cpu;
      case cpu_copy_after_dma_write: return piece(false, size, 1, true).cpu;
      case cpu_stream_to_pinned:
        return piece(true, 64_KiB, 1, false).cpu * size.as_double() / 65536;
      case cpu_write_bar: return through_bar(true);
      case cpu_read_bar: return through_bar(false);
      case pin: return paged(m_host.pin);
      case unpin: return paged(m_host.unpin);
      case rounds_d2h:
      case staged_h2d:
      case staged_d2h: return staged();
      case pin_h2d: return paged(m_host.pin) + queued(up(), 1) + paged(m_host.unpin);
      case pin_d2h: return paged(m_host.pin) + queued(down(), 1) + paged(m_host.unpin);
      default: return {};
    }
  }

  /// HIP's events are barrier packets, and the time is from the end of one to the end of the next.
  [[nodiscard]] Span by_hip() const {
    if (m_job.timer == HipTimer::call) return submission();
    const Ends ends{m_job.source, m_job.destination};
    const machine::Aql& aql = m_machine.aql;
    if (m_job.operation > Operation::hip_pageable_copy || ends.from == ends.to) {
      const Span work = by_kernel(ends, m_job.bytes) + aql.packet + aql.release;
      return work +
             (m_job.timer == HipTimer::events ? aql.packet : submission() + round_work(false));
    }
    const Span done = round_work(m_job.sdma) + on_engine(ends, m_job.bytes);
    if (m_job.timer == HipTimer::wall) return submission() + done;
    const Span barrier_starts = std::min(done, hip_patience) + submission() + queue_start();
    const Span signalled = done - m_host.wake_spinning;
    const Span barrier_ends =
        signalled > barrier_starts ? signalled + aql.doorbell + 2 * signal_trip() : barrier_starts;
    return signal_trip() + m_host.wake_spinning + submission() + barrier_ends + aql.release;
  }

  const machine::Machine& m_machine;
  const machine::Host& m_host;
  machine::Topology m_topology;
  model::Channels m_channels;
  Experiment m_job;
  NodeId m_gpu{};
};

}  // namespace

std::vector<FractionalTime> estimate(const machine::Machine& machine,
                                     const std::vector<Experiment>& experiments) {
  Estimator estimator(machine);
  std::vector<FractionalTime> times;
  times.reserve(experiments.size());
  for (const Experiment& each : experiments) times.push_back(estimator.time_of(each));
  return times;
}

}  // namespace copysim::accuracy
