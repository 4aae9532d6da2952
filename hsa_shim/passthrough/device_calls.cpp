// The back end for real devices. Every entry point is ROCr's, and a few are watched on the way.

#include <pthread.h>

#include <cstdlib>
#include <tuple>

#include "common/give_up.h"
#include "common/run_environment.h"
#include "hsa_shim/api/load_table.h"
#include "hsa_shim/api/recording.h"
#include "hsa_shim/passthrough/copy_timer.h"
#include "hsa_shim/passthrough/real_runtime.h"

namespace copysim::hsa {
namespace {

using front::if_recording;
using front::listed;

struct Device {
  explicit Device(const Table& calls) : real(calls) {}

  const Table real;
  DeviceTrace trace{real, [this](hsa_signal_t signal) { timer.collect(signal); }};
  CopyTimer timer{real, trace};
  std::atomic<int> users = 0;
};

/// Never destroyed, since runtimes call HSA while the process exits.
Device* device = nullptr;

hsa_status_t init() {
  const hsa_status_t status = device->real.hsa_init();
  if (status != HSA_STATUS_SUCCESS) {
    const char* reason = "an unknown error";
    device->real.hsa_status_string(status, &reason);
    give_up(std::string{"ROCr could not open a GPU: "} + reason);
  }
  if (!device->trace.start(std::getenv(run_environment::device_work_directory))) {
    give_up("ROCr found no GPU");
  }
  ++device->users;
  return device->real.hsa_amd_profiling_async_copy_enable(true);
}

hsa_status_t shut_down() {
  if (device->users > 0) {
    device->timer.collect_all();
    --device->users;
  }
  return device->real.hsa_shut_down();
}

/// Registered after ROCr's own handlers, so that it runs while ROCr is still whole.
void record_exit(int status, void* /*argument*/) {
  if (device->users > 0) device->timer.collect_all();
  const auto exit = traces::Exit::with_status(status, device->trace.now());
  if_recording([&](traces::Recorder& recorder) { recorder.write(exit); });
}

template <auto Slot, class Pool, class... More>
hsa_status_t allocate(Pool pool, size_t size, More... more) {
  const hsa_status_t status = (device->real.*Slot)(pool, size, more...);
  void** result = std::get<void**>(std::tuple{more...});
  if (status == HSA_STATUS_SUCCESS) {
    if_recording([&](traces::Recorder&) { device->trace.note_allocation(*result, Bytes{size}); });
  }
  return status;
}

template <auto Slot, class... More>
hsa_status_t lock(void* host, size_t size, More... more) {
  const hsa_status_t status = (device->real.*Slot)(host, size, more...);
  void** alias = std::get<void**>(std::tuple{more...});
  if (status == HSA_STATUS_SUCCESS) {
    if_recording([&](traces::Recorder&) { device->trace.note_lock(host, *alias, Bytes{size}); });
  }
  return status;
}

/// Noted first, because another thread can be given the address as soon as it is free.
template <auto Slot>
hsa_status_t release(void* pointer) {
  if_recording([&](traces::Recorder&) { device->trace.note_release(pointer); });
  return (device->real.*Slot)(pointer);
}

template <auto Slot, class... More>
hsa_status_t async_copy(void* to, hsa_agent_t to_agent, const void* from, hsa_agent_t from_agent,
                        size_t size, uint32_t count, const hsa_signal_t* after,
                        hsa_signal_t completion, More... more) {
  hsa_agent_t copier = to_agent;
  if_recording([&](traces::Recorder&) {
    const DeviceTrace& trace = device->trace;
    copier = trace.node_of(from_agent).is_gpu ? from_agent : to_agent;
  });
  return device->timer.time({to, from, Bytes{size}, copier, listed(count, after)}, completion,
                            [&](hsa_signal_t signal) {
                              return (device->real.*Slot)(to, to_agent, from, from_agent, size,
                                                          count, after, signal, more...);
                            });
}

hsa_status_t copy_rectangle(const hsa_pitched_ptr_t* to, const hsa_dim3_t* to_offset,
                            const hsa_pitched_ptr_t* from, const hsa_dim3_t* from_offset,
                            const hsa_dim3_t* range, hsa_agent_t agent,
                            hsa_amd_copy_direction_t direction, uint32_t count,
                            const hsa_signal_t* after, hsa_signal_t completion) {
  CopyTimer::Copy copy;
  if (to != nullptr && from != nullptr && range != nullptr) {
    copy = {to->base, from->base, Bytes{range->x} * range->y * range->z, agent,
            listed(count, after)};
  }
  return device->timer.time(copy, completion, [&](hsa_signal_t signal) {
    return device->real.hsa_amd_memory_async_copy_rect(to, to_offset, from, from_offset, range,
                                                       agent, direction, count, after, signal);
  });
}

hsa_status_t blocking_copy(void* to, const void* from, size_t size) {
  return device->timer.time_blocking({to, from, Bytes{size}},
                                     [&] { return device->real.hsa_memory_copy(to, from, size); });
}

hsa_status_t fill(void* to, uint32_t value, size_t count) {
  return device->timer.time_blocking({to, nullptr, Bytes{sizeof value} * count}, [&] {
    return device->real.hsa_amd_memory_fill(to, value, count);
  });
}

Table watched_calls() {
  Table table = device->real;
  table.hsa_init = init;
  table.hsa_shut_down = shut_down;
  table.hsa_memory_allocate = allocate<&Table::hsa_memory_allocate>;
  table.hsa_amd_memory_pool_allocate = allocate<&Table::hsa_amd_memory_pool_allocate>;
  table.hsa_amd_memory_lock = lock<&Table::hsa_amd_memory_lock>;
  table.hsa_amd_memory_lock_to_pool = lock<&Table::hsa_amd_memory_lock_to_pool>;
  table.hsa_memory_free = release<&Table::hsa_memory_free>;
  table.hsa_amd_memory_pool_free = release<&Table::hsa_amd_memory_pool_free>;
  table.hsa_amd_memory_unlock = release<&Table::hsa_amd_memory_unlock>;
  table.hsa_amd_memory_async_copy = async_copy<&Table::hsa_amd_memory_async_copy>;
  table.hsa_amd_memory_async_copy_on_engine =
      async_copy<&Table::hsa_amd_memory_async_copy_on_engine>;
  table.hsa_amd_memory_async_copy_rect = copy_rectangle;
  table.hsa_memory_copy = blocking_copy;
  table.hsa_amd_memory_fill = fill;

  // The trace needs the timestamps even when the program has no more use for them.
  table.hsa_amd_profiling_async_copy_enable = [](bool /*enable*/) {
    return device->real.hsa_amd_profiling_async_copy_enable(true);
  };
  table.hsa_amd_profiling_get_async_copy_time = [](hsa_signal_t signal, auto* times) {
    return device->timer.times_of(signal, times);
  };
  table.hsa_signal_destroy = [](hsa_signal_t signal) {
    device->timer.forget(signal);
    return device->real.hsa_signal_destroy(signal);
  };
  return table;
}

/// Inside a simulated run, the runtime that the program would have loaded is that run's.
Table real_calls() {
  const char* simulated = std::getenv(run_environment::simulated_back_end);
  if (simulated == nullptr) return load_real_runtime();
  const Table* table = load_table(simulated);
  if (table == nullptr) give_up("the simulated run round this one is broken");
  return *table;
}

}  // namespace
}  // namespace copysim::hsa

extern "C" __attribute__((visibility("default"))) const copysim::hsa::Table* copysim_hsa_table() {
  using namespace copysim::hsa;
  static const Table table = [] {
    device = new Device(real_calls());
    on_exit(record_exit, nullptr);
    pthread_atfork(nullptr, nullptr, [] { device->trace.abandon(); });
    return with_recording(watched_calls(), device->trace);
  }();
  return &table;
}
