// Kernels that copy, fill or compute, each over 64 Ki words. The test reads their records.

#include "kernel_checks.h"

namespace {

constexpr u32 groups = 256;
constexpr u32 items = 256;
constexpr u32 words = groups * items;

__global__ void plain_copy(u32* to, const u32* from) { to[global_index()] = from[global_index()]; }

__global__ void plain_fill(u32* to, u32 value) { to[global_index()] = value; }

__global__ void timed_copy(u32* to, const u32* from, i64* stamp) {
  to[global_index()] = from[global_index()];
  if (global_index() == 0) *stamp = clock64();
}

__global__ void scale(u32* to, const u32* from) { to[global_index()] = 3 * from[global_index()]; }

__global__ void scale_locally(u32* numbers) { numbers[global_index()] *= 3; }

__global__ void search(const u32* numbers, u32* found) {
  if (numbers[global_index()] == 7) *found = 1;
}

__global__ void pad(u32* to, const u32* from) {
  to[global_index()] = global_index() < words / 4 ? from[global_index()] : 0;
}

__global__ void flag_after_clock(u32* flag) {
  for (const i64 start = clock64(); clock64() - start < 1000;) {
  }
  *flag = 1;
}

__global__ void flag_after_work(u32* flag, u32 steps) {
  for (u32 step = 0; step < steps; ++step) asm volatile("v_nop");
  *flag = 1;
}

__global__ void flag_after_poll(u32* flag, const volatile u32* ready) {
  while (*ready == 0) {
  }
  *flag = 1;
}

struct Table {
  u32 entries[items];
};

/// Its lanes read their arguments, which are in host memory.
__global__ void look_up(u32* to, Table table) {
  to[global_index()] = table.entries[threadIdx.x] + 1;
}

}  // namespace

int main() {
  HIPCHECK(hipSetDevice(1));
  const DeviceArray<u32> peer(words);
  HIPCHECK(hipSetDevice(0));
  HIPCHECK(hipDeviceEnablePeerAccess(1, 0));
  const DeviceArray<u32> local(words);
  const DeviceArray<i64> stamp(1);
  u32* host = nullptr;
  HIPCHECK(hipHostMalloc(&host, 2 * words * sizeof(u32)));
  std::fill_n(host, 2 * words, 0);
  host[5] = 7;
  u32* const other = host + words;

  search<<<groups, items>>>(host, local.get());
  plain_copy<<<groups, items>>>(peer.get(), local.get());
  plain_fill<<<groups, items>>>(other, 5);
  timed_copy<<<groups, items>>>(peer.get(), local.get(), stamp.get());
  scale<<<groups, items>>>(other, host);
  scale_locally<<<groups, items>>>(local.get());
  pad<<<groups, items>>>(local.get(), host);
  flag_after_clock<<<1, 1>>>(other);
  flag_after_work<<<1, 1>>>(other, 100'000);
  flag_after_poll<<<1, 1>>>(other, host + 5);
  look_up<<<groups, items>>>(local.get(), {});
  HIPCHECK(hipMemset(local.get(), 1, words * sizeof(u32)));
  HIPCHECK(hipMemsetD32(local.get(), 1, 65));
  HIPCHECK(hipDeviceSynchronize());
  passed();
}
