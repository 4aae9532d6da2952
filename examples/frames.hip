// Brightens twenty video frames on a GPU, more slowly than it could. docs/tutorial.md finds out
// why.

#include <hip/hip_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

constexpr std::size_t width = 1024;
constexpr std::size_t height = 512;
constexpr std::size_t bytes = width * height * sizeof(float);
constexpr int frames = 20;

void check(hipError_t status) {
  if (status == hipSuccess) return;
  std::fprintf(stderr, "HIP failed: %s\n", hipGetErrorString(status));
  std::exit(1);
}

__global__ void brighten(float* pixels) { pixels[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

void process(float* frame, float* device) {
  for (std::size_t at = 0; at < width * height; at += width) {
    check(hipMemcpy(device + at, frame + at, width * sizeof(float), hipMemcpyHostToDevice));
  }
  brighten<<<height, width>>>(device);
  check(hipMemcpy(frame, device, bytes, hipMemcpyDeviceToHost));
}

}  // namespace

int main() {
  std::vector<float> frame(width * height);
  float* device = nullptr;
  check(hipMalloc(&device, bytes));

  const auto start = std::chrono::steady_clock::now();
  for (int index = 0; index < frames; ++index) process(frame.data(), device);
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;

  std::printf("%d frames in %.2f ms\n", frames, took.count());
  check(hipFree(device));
  return frame == std::vector<float>(width * height, frames) ? 0 : 1;
}
