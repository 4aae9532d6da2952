// The tests find each line that matters by the name in its comment.

#include <hip/hip_runtime.h>

#include <chrono>
#include <cstdio>
#include <string>

// NOLINTBEGIN(readability-identifier-naming): roctx's own names.
extern "C" {
int roctxRangePushA(const char* name);
int roctxRangePop();
std::uint64_t roctxRangeStartA(const char* name);
void roctxRangeStop(std::uint64_t id);
}
// NOLINTEND(readability-identifier-naming)

constexpr int size = 1 << 20;

__global__ void add_one(int* values) { ++values[blockIdx.x * blockDim.x + threadIdx.x]; }

__attribute__((always_inline)) inline void upload(void* to, const void* from) {
  hipMemcpy(to, from, size, hipMemcpyHostToDevice);  // wrapped
}

int main(int count, char**) {
  if (count > 1) {
    hipArray* array = nullptr;
    const hipChannelFormatDesc format = hipCreateChannelDesc<float>();
    return hipMallocArray(&array, &format, 16, 16, hipArrayDefault) != hipSuccess;  // array
  }

  roctxRangePushA("all \"of\" it");
  int* device = nullptr;
  int* host = nullptr;
  hipMalloc(&device, size);  // allocation
  hipHostMalloc(&host, size);
  host[0] = 0;
  hipStream_t first{};
  hipStream_t second{};
  hipStreamCreate(&first);
  hipStreamCreate(&second);

  const std::uint64_t uploads = roctxRangeStartA("uploads");
  const auto start = std::chrono::steady_clock::now();
#pragma unroll
  for (int round = 0; round < 4; ++round) upload(device, host);
  std::printf("%ld ns\n", (std::chrono::steady_clock::now() - start).count());
  roctxRangeStop(uploads);

  add_one<<<size / 1024, 256, 0, second>>>(device);  // launch
  // Its stream is the eighth argument, which goes on the stack.
  hipMemcpy2DAsync(host, 1024, device, 1024, 512, 100, hipMemcpyDeviceToHost, second);  // rows
  while (hipStreamQuery(second) == hipErrorNotReady) {
  }
  hipMemsetAsync(device, 0, size, first);
  hipDeviceSynchronize();
  roctxRangePop();
  return host[0] == 1 ? 0 : 1;
}
