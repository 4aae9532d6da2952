// Kernels that loop for long or for ever. The first argument names the case.

#include <chrono>
#include <cstring>
#include <map>
#include <string_view>
#include <thread>

#include "kernel_checks.h"

namespace {

using namespace std::chrono;
using Word = volatile u32;

/// In host memory.
struct Shared {
  Word flags[4];
  Word count;
  Word result;
};

__global__ void await_flag(Shared* shared) {
  while (shared->flags[0] == 0) {
  }
  shared->result = 1;
}

__global__ void spin_for_ever(Shared* /*shared*/) {
  while (true) asm volatile("");
}

__global__ void count_in_register(Shared* shared) {
  u64 spins = 0;
  while (shared->flags[0] == 0) ++spins;
  shared->result = spins != 0;
}

__global__ void count_in_memory(Shared* shared) {
  while (shared->flags[0] == 0) atomicAdd(const_cast<u32*>(&shared->count), 1);
  shared->result = 1;
}

__global__ void poll_in_turn(Shared* shared) {
  for (u32 index = 0; shared->flags[index] == 0; index = (index + 1) % 4) {
  }
  shared->result = 1;
}

__global__ void back_off(Shared* shared) {
  while (shared->flags[0] == 0) {
#pragma nounroll
    for (int nap = 0; nap < 20; ++nap) __builtin_amdgcn_s_sleep(1);
  }
  shared->result = 1;
}

__global__ void others_at_barrier(Shared* shared) {
  while (threadIdx.x == 0 && shared->flags[0] == 0) {
  }
  __syncthreads();
  shared->result = 1;
}

__global__ void poll_through_lds(Shared* shared) {
  __shared__ u32 seen;
  for (bool is_set = false; !is_set; __syncthreads()) {
    if (threadIdx.x == 0) seen = shared->flags[0];
    __syncthreads();
    is_set = seen != 0;
  }
  shared->result = 1;
}

/// Enough spins for several attempts to prove the loop endless.
constexpr u32 many = 2'000'000;

__global__ void give_up_by_register(Shared* shared) {
  for (u32 spins = 0; shared->flags[0] == 0 && spins < many; ++spins) {
  }
  shared->result = 1;
}

__global__ void give_up_by_memory(Shared* shared) {
  while (shared->flags[0] == 0 && shared->count < many) shared->count = shared->count + 1;
  shared->result = 1;
}

/// One wave counts, and only the other looks at the count.
__global__ void give_up_by_other_wave(Shared* shared) {
  __shared__ Word count;
  count = 0;
  __syncthreads();
  while (threadIdx.x == 0 && shared->flags[0] == 0) count = count + 1;
  if (threadIdx.x != 64) return;
  while (count < many / 4) __builtin_amdgcn_s_sleep(1);
  shared->flags[0] = shared->result = 1;
}

__global__ void give_up_by_clock(Shared* shared) {
  const i64 start = wall_clock();
  while (shared->flags[0] == 0 && wall_clock() - start < 3 * 25'000'000) {
  }
  shared->result = 1;
}

__global__ void set_flag_after(Shared* shared, i64 ms, i64 kilohertz) {
  for (const i64 start = clock64() / kilohertz; clock64() / kilohertz - start < ms;) {
  }
  shared->flags[0] = 1;
}

__global__ void add_one(u32* numbers, u32 count, u32 passes) {
  for (u32 pass = 0; pass < passes; ++pass) {
    for (u32 i = global_index(); i < count; i += gridDim.x * blockDim.x) ++numbers[i];
  }
}

struct Loop {
  void (*kernel)(Shared*);
  u32 groups = 1;
  u32 items = 1;
};

const std::map<std::string_view, Loop> loops{
    {"await_flag", {await_flag}},
    {"await_flag_everywhere", {await_flag, 5000, 256}},
    {"spin_for_ever", {spin_for_ever, 60, 256}},
    {"count_in_register", {count_in_register, 2, 128}},
    {"count_in_memory", {count_in_memory}},
    {"poll_in_turn", {poll_in_turn}},
    {"back_off", {back_off}},
    {"others_at_barrier", {others_at_barrier, 3, 256}},
    {"poll_through_lds", {poll_through_lds, 3, 256}},
    {"give_up_by_register", {give_up_by_register}},
    {"give_up_by_memory", {give_up_by_memory}},
    {"give_up_by_other_wave", {give_up_by_other_wave, 1, 128}},
    {"give_up_by_clock", {give_up_by_clock}},
};

hipStream_t new_stream() {
  hipStream_t stream = nullptr;
  HIPCHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

void set_flag_from_kernel(Shared* shared, i64 ms) {
  int kilohertz = 0;
  HIPCHECK(hipDeviceGetAttribute(&kilohertz, hipDeviceAttributeClockRate, 0));
  set_flag_after<<<1, 1, 0, new_stream()>>>(shared, ms, kilohertz);
}

/// Prints how long after `setter` began the kernels had ended.
void run_loop(const Loop& loop, std::string_view setter) {
  Shared* shared = nullptr;
  HIPCHECK(hipHostMalloc(&shared, sizeof *shared, hipHostMallocCoherent));
  std::memset(static_cast<void*>(shared), 0, sizeof *shared);
  const hipStream_t stream = new_stream();
  loop.kernel<<<loop.groups, loop.items, 0, stream>>>(shared);
  const auto start = steady_clock::now();
  if (setter == "kernel") set_flag_from_kernel(shared, 2000);
  if (setter == "host") std::this_thread::sleep_for(seconds{20});
  while (setter == "watcher" && shared->count < many / 3) std::this_thread::sleep_for(1ms);
  while (setter == "query" && hipStreamQuery(stream) == hipErrorNotReady) {
  }
  if (setter == "host" || setter == "watcher") shared->flags[0] = 1;
  HIPCHECK(hipDeviceSynchronize());
  if (shared->result != 1) failed("the kernel left no result");
  std::printf("ms %f\n", duration<double, std::milli>(steady_clock::now() - start).count());
}

void make_passes(u32 count, u32 passes) {
  const DeviceArray<u32> numbers(count);
  add_one<<<360, 256>>>(numbers.get(), count, passes);
  check_each("sum", numbers.download(), [&](std::size_t) { return passes; });
}

}  // namespace

int main(int /*count*/, char** arguments) {
  if (std::string_view{arguments[1]} == "passes") {
    make_passes(std::atoi(arguments[2]), std::atoi(arguments[3]));
  } else {
    run_loop(loops.at(arguments[1]), arguments[2]);
  }
  passed();
}
