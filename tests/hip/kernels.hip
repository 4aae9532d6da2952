// Plain arithmetic must come out the same on the GPU and on the host.

#include "differential.h"

namespace {

#define FUNCTION(name, body)                                                    \
  struct name {                                                                 \
    static constexpr const char* title = #name;                                 \
    __host__ __device__ u64 operator()(u64 a, u64 b, Workspace&) const { body } \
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

template <class... Functions>
void compare_all() {
  (compare_with_host<Functions>(Functions::title), ...);
}

}  // namespace

// An initialised pointer needs a relocation when the code is loaded.
__device__ u32 counter = 5;
__device__ u32* counter_address = &counter;

__global__ void add_through_pointer(u32 amount) { *counter_address += amount; }

int main() {
  compare_all<Sums, Products, Bits, Shifts, Choices, Division, Quotients, Bytes, Loops, Floats,
              Doubles>();

  u32 total = 0;
  hipLaunchKernelGGL(add_through_pointer, dim3(1), dim3(1), 0, nullptr, 37);
  HIPCHECK(hipMemcpyFromSymbol(&total, HIP_SYMBOL(counter), sizeof total));
  if (total != 42) failed("the device variable holds %u", total);
  passed();
}
