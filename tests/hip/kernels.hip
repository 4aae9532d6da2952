// Runs the same functions on the GPU and on the host, and compares the results bit for bit.

#include <cstdint>
#include <random>
#include <vector>

#include "test_common.h"

namespace {

using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

constexpr u32 count = 1000;

#define FUNCTION(name, body)                                        \
  struct name {                                                     \
    static constexpr const char* title = #name;                     \
    __host__ __device__ u64 operator()(u64 a, u64 b) const { body } \
  }

// clang-format off
FUNCTION(Sums, return (a + b) ^ (a - b) ^ (u32(a) + u32(b) + u32(a >> 32)) ^ (7 - u32(b)););
FUNCTION(Products, return a * b + u64(u32(a)) * u32(b >> 32) + u64(i64(i32(a)) * i32(b)););
FUNCTION(Bits, return (a & b) + (a | ~b) + (u32(a) >> 5 & 0x3ff) + u32(i32(u32(b) << 7) >> 20););
FUNCTION(Shifts, return (a << (b & 63)) ^ (a >> (b >> 8 & 63)) ^ u64(i64(a) >> (b >> 16 & 63)) ^ (u32(a) << (b & 31)) ^ u32(i32(b) >> (a & 31)););
FUNCTION(Choices, return (i32(a) < i32(b) ? a : b) + (u32(a) >= u32(b) ? 3 : 5) + (u32(a) < 77777 ? u32(a) : 77777););
FUNCTION(Division, return u32(a) / 7 + u64(u32(i32(b) % 1000)););
FUNCTION(Quotients, return (u32(a) / (u32(b) >> 9 | 1)) ^ u32(i32(a) % (i32(b) >> 20 | 2)) ^ (a / (b >> 37 | 1)););
FUNCTION(Bytes, const auto x = std::uint8_t(a >> 8); const auto y = std::int8_t(b >> 16); return std::uint8_t(x * 7 + y) | u32(std::uint16_t(std::int16_t(a >> 16) / 4 - y)) << 8 | u64(__builtin_bswap32(u32(b))) << 32;);
FUNCTION(Loops, u64 sum = a; for (u32 step = 0; step < (u32(b) & 15); ++step) { if ((u32(sum) & 1) != 0) sum = sum * 3 + 1; else sum >>= 1; } return sum;);
FUNCTION(Floats, const float x = float(i32(a) >> 20); const float y = float(u32(b) >> 22); return u32(i32(x * y - __builtin_fabsf(x) * 0.5F + (x > y ? 1.0F : -y))););
FUNCTION(Doubles, const double x = i32(a) >> 18; const double y = u32(b) >> 20; return u32(i32(x * y * 0.25 - x + 100.0)););
// clang-format on

template <class Function>
__global__ void in_every_lane(const u64* inputs, u64* results) {
  const u32 index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) results[index] = Function{}(inputs[index], inputs[index + 1]);
}

/// The inputs are the same in all lanes, so the compiler uses scalar instructions.
template <class Function>
__global__ void in_every_group(const u64* __restrict__ inputs, u64* __restrict__ results) {
  results[blockIdx.x] = Function{}(inputs[blockIdx.x], inputs[blockIdx.x + 1]);
}

template <class Function>
void compare(const u64* inputs, u64* results) {
  const auto verify = [&](const char* form) {
    HIPCHECK(hipDeviceSynchronize());
    for (u32 index = 0; index < count; ++index) {
      if (results[index] == Function{}(inputs[index], inputs[index + 1])) continue;
      failed("%s, %s, differs at %u", Function::title, form, index);
    }
    std::fill_n(results, count, 0);
  };
  hipLaunchKernelGGL(in_every_lane<Function>, dim3(11), dim3(96), 0, nullptr, inputs, results);
  verify("vector");
  hipLaunchKernelGGL(in_every_group<Function>, dim3(count), dim3(1), 0, nullptr, inputs, results);
  verify("scalar");
}

template <class... Functions>
void compare_all(const u64* inputs, u64* results) {
  (compare<Functions>(inputs, results), ...);
}

}  // namespace

// An initialised pointer needs a relocation when the code is loaded.
__device__ u32 counter = 5;
__device__ u32* counter_address = &counter;

__global__ void add_through_pointer(u32 amount) { *counter_address += amount; }

int main() {
  u64* inputs = nullptr;
  u64* results = nullptr;
  HIPCHECK(hipHostMalloc(&inputs, (count + 1) * sizeof(u64)));
  HIPCHECK(hipHostMalloc(&results, count * sizeof(u64)));
  std::generate_n(inputs, count + 1, std::mt19937_64{1});
  const std::vector<u64> edges{0, 0, ~u64{0}, ~u64{0}, 1, 0x80000000, 0x7fffffff, 0xffffffff, 1};
  std::copy(edges.begin(), edges.end(), inputs);
  compare_all<Sums, Products, Bits, Shifts, Choices, Division, Quotients, Bytes, Loops, Floats,
              Doubles>(inputs, results);

  u32 total = 0;
  hipLaunchKernelGGL(add_through_pointer, dim3(1), dim3(1), 0, nullptr, 37);
  HIPCHECK(hipMemcpyFromSymbol(&total, HIP_SYMBOL(counter), sizeof total));
  if (total != 42) failed("the device variable holds %u", total);
  passed();
}
