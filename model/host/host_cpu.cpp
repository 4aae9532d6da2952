#include "model/host/host_cpu.h"

#include "model/device_error.h"

namespace copysim::model {

void HostCpu::start(const CpuCopy& copy, events::Operation& record, Action done) {
  Footprint footprint;
  std::optional<CpuSide> source;
  if (copy.source)
    source = side(AddressRange::of(*copy.source, copy.size), Access::read, footprint);
  const CpuSide destination =
      side(AddressRange::of(copy.destination, copy.size), Access::write, footprint);
  Load load = cpu_copy_load(m_context.machine.host, m_context.topology, m_context.cache, source,
                            destination);

  record.engine = events::Engine::cpu;
  footprint.describe(record, m_context.topology, m_node);
  carry(std::move(load), Time::zero(), std::move(done));
}

CpuSide HostCpu::side(AddressRange range, Access access, Footprint& footprint) {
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

  return {allocation != nullptr ? allocation->owner : m_node, range};
}

}  // namespace copysim::model
