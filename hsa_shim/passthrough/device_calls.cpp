// The back end for real devices. Every entry point is ROCr's, and a few are watched on the way.

#include <pthread.h>

#include <cstdlib>
#include <tuple>

#include "common/give_up.h"
#include "common/run_environment.h"
#include "hsa_shim/api/load_table.h"
#include "hsa_shim/passthrough/copy_timer.h"
#include "hsa_shim/passthrough/kernel_timer.h"
#include "hsa_shim/passthrough/real_runtime.h"

namespace copysim::hsa {
namespace {

struct Device {
  explicit Device(const Table& calls) : real(calls) {}

  const Table real;
  DeviceRun run{real};
  CopyTimer copies{real, run};
  KernelTimer kernels{real, run};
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
  if (!device->run.start(std::getenv(run_environment::device_work_directory),
                         {&device->copies, &device->kernels})) {
    give_up("ROCr found no GPU");
  }
  ++device->users;
  return device->real.hsa_amd_profiling_async_copy_enable(true);
}

void collect_finished_work() {
  if (const events::LockedStream lock(&device->run); lock && device->users > 0) {
    device->copies.collect_all();
    device->kernels.collect();
  }
}

hsa_status_t shut_down() {
  collect_finished_work();
  if (device->users > 0) --device->users;
  return device->real.hsa_shut_down();
}

/// Registered after ROCr's own handlers, so that it runs while ROCr is still whole.
void record_exit(int status, void* /*argument*/) {
  collect_finished_work();
  if (const events::LockedStream stream{&device->run}) {
    stream->notify(events::Exit::with_status(status, stream->now()));
  }
}

/// The completion signal is the only argument that is a signal itself.
template <auto Slot, class... Arguments>
hsa_status_t timed_copy(Arguments... given) {
  std::tuple arguments{given...};
  hsa_signal_t& completion = std::get<hsa_signal_t>(arguments);
  return device->copies.time(completion, [&](hsa_signal_t signal) {
    completion = signal;
    return std::apply(device->real.*Slot, arguments);
  });
}

template <class... More>
hsa_status_t create_queue(hsa_agent_t agent, More... more) {
  const hsa_status_t status = device->real.hsa_queue_create(agent, more...);
  if (const events::LockedStream lock(&device->run); lock && status == HSA_STATUS_SUCCESS) {
    device->kernels.add_queue(agent, *std::get<hsa_queue_t**>(std::tuple{more...}));
  }
  return status;
}

hsa_status_t destroy_queue(hsa_queue_t* queue) {
  if (const events::LockedStream lock{&device->run}) device->kernels.remove_queue(queue);
  return device->real.hsa_queue_destroy(queue);
}

Table watched_calls() {
  Table table = device->real;
  table.hsa_init = init;
  table.hsa_shut_down = shut_down;
  table.hsa_amd_memory_async_copy = timed_copy<&Table::hsa_amd_memory_async_copy>;
  table.hsa_amd_memory_async_copy_on_engine =
      timed_copy<&Table::hsa_amd_memory_async_copy_on_engine>;
  table.hsa_amd_memory_async_copy_rect = timed_copy<&Table::hsa_amd_memory_async_copy_rect>;
  table.hsa_queue_create = create_queue;
  table.hsa_queue_destroy = destroy_queue;
  // The trace needs the timestamps even when the program has no more use for them.
  table.hsa_amd_profiling_async_copy_enable = [](bool /*enable*/) {
    return device->real.hsa_amd_profiling_async_copy_enable(true);
  };
  table.hsa_amd_profiling_get_async_copy_time = [](hsa_signal_t signal, auto* times) {
    return device->copies.times_of(signal, times);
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
    pthread_atfork(nullptr, nullptr, [] { device->run.abandon(); });
    return front_for({.calls = watched_calls(),
                      .stream = &device->run,
                      .gpus = copysim::hip::Publisher::Gpus::real});
  }();
  return &table;
}
