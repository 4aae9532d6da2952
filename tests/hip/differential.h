#pragma once

// Runs the same function on the GPU and on the host, and compares the results bit for bit.

#include <string>

#include "kernel_checks.h"

/// Memory that one call has to itself: in LDS, in device memory, or on the host's stack.
struct Workspace {
  u64 longs[4];
  u32 ints[8];
  u16 shorts[8];
  u8 bytes[16];
};

inline constexpr u32 differential_group = 96;
inline constexpr u32 differential_count = 1000;

template <class Function>
__global__ void in_every_lane(const u64* inputs, u64* results) {
  __shared__ Workspace spaces[differential_group];
  const u32 index = global_index();
  if (index >= differential_count) return;
  spaces[threadIdx.x] = {};
  results[index] = Function{}(inputs[index], inputs[index + 1], spaces[threadIdx.x]);
}

/// The inputs are the same in all lanes, so the compiler uses scalar instructions.
template <class Function>
__global__ void in_every_group(const u64* __restrict__ inputs, u64* __restrict__ results,
                               Workspace* __restrict__ spaces) {
  results[blockIdx.x] = Function{}(inputs[blockIdx.x], inputs[blockIdx.x + 1], spaces[blockIdx.x]);
}

inline std::vector<u64> differential_inputs() {
  std::vector<u64> inputs = random_numbers<u64>(differential_count + 1, ~u64{0});
  const u64 edges[]{0,          0,          ~u64{0},      ~u64{0},
                    1,          0x80000000, 0x7fffffff,   0xffffffff,
                    0x7f800000, 0x8000,     u64{1} << 63, u64{0x7ff} << 52};
  std::copy(std::begin(edges), std::end(edges), inputs.begin());
  return inputs;
}

template <class Function>
void compare_with_host(const char* name) {
  const std::vector<u64> inputs = differential_inputs();
  const auto on_host = [&](std::size_t index) {
    Workspace space{};
    return Function{}(inputs[index], inputs[index + 1], space);
  };
  const DeviceArray<u64> arguments(inputs);

  const DeviceArray<u64> by_lane(differential_count);
  in_every_lane<Function><<<11, differential_group>>>(arguments.get(), by_lane.get());
  check_each((name + std::string{", vector"}).c_str(), by_lane.download(), on_host);

  constexpr u32 groups = 100;
  const DeviceArray<u64> by_group(groups);
  const DeviceArray<Workspace> spaces(groups);
  in_every_group<Function><<<groups, 1>>>(arguments.get(), by_group.get(), spaces.get());
  check_each((name + std::string{", scalar"}).c_str(), by_group.download(), on_host);
}
