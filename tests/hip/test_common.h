#pragma once

// What HIP's own two-GPU test expects of its harness. The names are that test's.
// NOLINTBEGIN(readability-identifier-naming)

#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <iostream>

#define passed()          \
  do {                    \
    std::puts("PASSED!"); \
    std::exit(0);         \
  } while (false)

#define failed(...)           \
  do {                        \
    std::printf(__VA_ARGS__); \
    std::puts("\nFAILED");    \
    std::exit(1);             \
  } while (false)

#define HIPCHECK(call)                                                            \
  do {                                                                            \
    const hipError_t status = (call);                                             \
    if (status != hipSuccess) failed("%s: %s", #call, hipGetErrorString(status)); \
  } while (false)

inline constexpr unsigned blocksPerCU = 6;
inline constexpr unsigned threadsPerBlock = 256;

namespace HipTest {

inline unsigned setNumBlocks(unsigned per_unit, unsigned threads, std::size_t count) {
  int device = 0;
  hipDeviceProp_t properties{};
  HIPCHECK(hipGetDevice(&device));
  HIPCHECK(hipGetDeviceProperties(&properties, device));
  return std::min<std::size_t>(std::size_t{per_unit} * properties.multiProcessorCount,
                               (count + threads - 1) / threads);
}

template <class T>
__global__ void vectorADD(const T* a, const T* b, T* sums, std::size_t count) {
  const std::size_t step = std::size_t{blockDim.x} * gridDim.x;
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += step) {
    sums[i] = a[i] + b[i];
  }
}

/// The test fills both inputs with 0, 1, 2, ..., so this also catches inputs that came back wrong.
template <class T>
void checkVectorADD(const T* a, const T* b, const T* sums, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const T expected = static_cast<T>(i);
    if (a[i] != expected || b[i] != expected || sums[i] != 2 * expected) {
      failed("element %zu is wrong", i);
    }
  }
}

}  // namespace HipTest

// NOLINTEND(readability-identifier-naming)
