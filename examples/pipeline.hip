// Sends an array to a GPU, scales it there and brings it back, in three ways that get faster.
// It is an ordinary HIP program, and knows nothing of copysim.

#include <hip/hip_runtime.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

namespace {

constexpr std::size_t count = 4 << 20;
constexpr unsigned group_size = 256;

void check(hipError_t status) {
  if (status == hipSuccess) return;
  std::fprintf(stderr, "HIP failed: %s\n", hipGetErrorString(status));
  std::exit(1);
}

__global__ void scale(float* values, float factor) {
  values[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}

void round_trip(const char* title, float* host, float* device, std::size_t pieces) {
  std::array<hipStream_t, 2> streams{};
  for (hipStream_t& stream : streams) check(hipStreamCreate(&stream));
  std::iota(host, host + count, 0.0F);

  const auto start = std::chrono::steady_clock::now();
  const std::size_t length = count / pieces;
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    hipStream_t stream = streams[piece % streams.size()];
    float* here = host + piece * length;
    float* there = device + piece * length;
    check(hipMemcpyAsync(there, here, length * sizeof(float), hipMemcpyHostToDevice, stream));
    hipLaunchKernelGGL(scale, dim3(length / group_size), dim3(group_size), 0, stream, there, 2.0F);
    check(hipMemcpyAsync(here, there, length * sizeof(float), hipMemcpyDeviceToHost, stream));
  }
  check(hipDeviceSynchronize());
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;

  for (std::size_t index = 0; index < count; ++index) {
    if (host[index] == 2.0F * static_cast<float>(index)) continue;
    std::fprintf(stderr, "%s: element %zu is wrong\n", title, index);
    std::exit(1);
  }
  std::printf("%-30s %.3f ms\n", title, took.count());
  for (hipStream_t stream : streams) check(hipStreamDestroy(stream));
}

}  // namespace

int main() {
  float* device = nullptr;
  float* pinned = nullptr;
  std::vector<float> pageable(count);
  check(hipMalloc(&device, count * sizeof(float)));
  check(hipHostMalloc(&pinned, count * sizeof(float)));

  round_trip("pageable memory", pageable.data(), device, 1);
  round_trip("pinned memory", pinned, device, 1);
  round_trip("pinned, in 8 overlapped pieces", pinned, device, 8);

  check(hipHostFree(pinned));
  check(hipFree(device));
}
