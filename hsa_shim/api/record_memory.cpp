#include <span>

#include "hsa_shim/api/recording.h"

namespace copysim::hsa::front {
namespace {

using traces::Call;

void describe_copy(Call& call, const void* destination, const void* source, Bytes size) {
  call.bytes = size;
  call.source = back_end->place_of(source);
  call.destination = back_end->place_of(destination);
}

void describe_signals(Call& call, uint32_t count, const hsa_signal_t* dependencies,
                      hsa_signal_t completion) {
  const auto id_of = [](hsa_signal_t signal) {
    return back_end->recorder().signal_id(value_address(signal));
  };
  for (const hsa_signal_t signal : listed(count, dependencies)) {
    call.dependencies.push_back(id_of(signal));
  }
  if (completion.handle != 0) call.signal = id_of(completion);
}

template <auto Slot, class... More>
hsa_status_t async_copy(void* destination, hsa_agent_t destination_agent, const void* source,
                        hsa_agent_t source_agent, size_t size, uint32_t count,
                        const hsa_signal_t* dependencies, hsa_signal_t completion, More... more) {
  const auto describe = [&](Call& call) {
    describe_copy(call, destination, source, Bytes{size});
    describe_signals(call, count, dependencies, completion);
  };
  return recorded<Slot>(describe, destination, destination_agent, source, source_agent, size, count,
                        dependencies, completion, more...);
}

hsa_status_t copy_rectangle(const hsa_pitched_ptr_t* destination, const hsa_dim3_t* to,
                            const hsa_pitched_ptr_t* source, const hsa_dim3_t* from,
                            const hsa_dim3_t* range, hsa_agent_t agent,
                            hsa_amd_copy_direction_t direction, uint32_t count,
                            const hsa_signal_t* dependencies, hsa_signal_t completion) {
  const auto describe = [&](Call& call) {
    if (destination != nullptr && source != nullptr && range != nullptr) {
      describe_copy(call, destination->base, source->base, Bytes{range->x} * range->y * range->z);
    }
    describe_signals(call, count, dependencies, completion);
  };
  return recorded<&Table::hsa_amd_memory_async_copy_rect>(describe, destination, to, source, from,
                                                          range, agent, direction, count,
                                                          dependencies, completion);
}

hsa_status_t blocking_copy(void* destination, const void* source, size_t size) {
  return recorded<&Table::hsa_memory_copy>(
      [&](Call& call) { describe_copy(call, destination, source, Bytes{size}); }, destination,
      source, size);
}

hsa_status_t fill(void* destination, uint32_t value, size_t count) {
  return recorded<&Table::hsa_amd_memory_fill>(
      [&](Call& call) { describe_copy(call, destination, nullptr, Bytes{sizeof value} * count); },
      destination, value, count);
}

/// For allocations and locks, whose second argument is their size.
template <auto Slot, class First, class... More>
hsa_status_t acquire(First first, size_t size, More... more) {
  return recorded<Slot>([&](Call& call) { call.bytes = Bytes{size}; }, first, size, more...);
}

template <auto Slot>
hsa_status_t release(void* pointer) {
  return recorded<Slot>([&](Call& call) { call.destination = back_end->place_of(pointer); },
                        pointer);
}

hsa_status_t allow_access(uint32_t count, const hsa_agent_t* agents, const uint32_t* flags,
                          const void* pointer) {
  return recorded<&Table::hsa_amd_agents_allow_access>(
      [&](Call& call) { call.destination = back_end->place_of(pointer); }, count, agents, flags,
      pointer);
}

}  // namespace

void wrap_memory_calls(Table& table) {
  table.hsa_amd_memory_async_copy = async_copy<&Table::hsa_amd_memory_async_copy>;
  table.hsa_amd_memory_async_copy_on_engine =
      async_copy<&Table::hsa_amd_memory_async_copy_on_engine>;
  table.hsa_amd_memory_async_copy_rect = copy_rectangle;
  table.hsa_memory_copy = blocking_copy;
  table.hsa_amd_memory_fill = fill;
  table.hsa_memory_allocate = acquire<&Table::hsa_memory_allocate>;
  table.hsa_amd_memory_pool_allocate = acquire<&Table::hsa_amd_memory_pool_allocate>;
  table.hsa_amd_memory_lock = acquire<&Table::hsa_amd_memory_lock>;
  table.hsa_amd_memory_lock_to_pool = acquire<&Table::hsa_amd_memory_lock_to_pool>;
  table.hsa_memory_free = release<&Table::hsa_memory_free>;
  table.hsa_amd_memory_pool_free = release<&Table::hsa_amd_memory_pool_free>;
  table.hsa_amd_memory_unlock = release<&Table::hsa_amd_memory_unlock>;
  table.hsa_amd_agents_allow_access = allow_access;
}

}  // namespace copysim::hsa::front
