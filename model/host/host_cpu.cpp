#include "model/host/host_cpu.h"

#include <algorithm>

#include "model/device_error.h"

namespace copysim::model {
namespace {

/// Write combining and uncached reads both work a cache line at a time.
constexpr Bytes cache_line = 64_B;

}  // namespace

void HostCpu::start(const CpuCopy& copy, traces::Operation& record, Action done) {
  Footprint footprint;
  std::vector<Side> sides;
  if (copy.source) {
    sides.push_back(side(AddressRange::of(*copy.source, copy.size), Access::read, footprint));
  }
  sides.push_back(side(AddressRange::of(copy.destination, copy.size), Access::write, footprint));

  // Reading and writing host memory take turns in the core. The BAR works beside it.
  Load load{.initiator = m_node};
  FractionalTime in_core{};
  FractionalTime in_bar{};
  for (const Side& each : sides) {
    load.streams.push_back(each.stream);
    (each.stream.memory == m_node ? in_core : in_bar) += each.time;
  }
  load.at_least = std::max(in_core, in_bar);

  record.engine = traces::Engine::cpu;
  footprint.describe(record, m_context.topology, m_node);
  carry(std::move(load), Time::zero(), std::move(done));
}

HostCpu::Side HostCpu::side(AddressRange range, Access access, Footprint& footprint) {
  AddressSpace& memory = m_context.memory;
  const Bytes size = range.size();
  if (memory.is_hidden_from_cpu(range.begin)) {
    throw DeviceError::fault(memory.describe_cpu_fault(range.begin));
  }

  const Allocation* allocation = memory.find(range.begin);
  if (allocation != nullptr) {
    footprint.add(*allocation, access, range, size);
  } else if (const Allocation* lock = memory.find_lock(range.begin)) {
    const Address alias = lock->range.begin + (range.begin - address_of(lock->data));
    footprint.add(*lock, access, AddressRange::of(alias, size), size);
  } else {
    footprint.add_pageable(access, size);
  }

  const machine::Host& host = m_context.machine.host;
  const NodeId owner = allocation != nullptr ? allocation->owner : m_node;
  if (owner == m_node) {
    const double cached = m_context.cache.held_share(range);
    m_context.cache.touch(range);
    const FractionalTime whole_copy =
        cached * (size / host.cached_copy) + (1 - cached) * (size / host.uncached_copy);
    return {{owner, access, size}, whole_copy / 2};
  }

  const Stream stream{owner, access, size, cache_line};
  if (access == Access::write) return {stream, size / host.bar_write};
  const double rounds = std::max(size.as_double() / host.bar_read_outstanding.as_double(), 1.0);
  return {stream, rounds * m_context.topology.round_trip(m_node, owner)};
}

}  // namespace copysim::model
