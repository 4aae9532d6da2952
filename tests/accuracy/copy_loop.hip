// Usage: copy_loop pageable|pinned|peer h2d|d2h BYTES...
// Prints the mean time of 50 copies of each size in microseconds, as rocm-examples' bandwidth
// program takes it: blocking copies of pageable memory, or a queue of the others and one wait.

#include <hip/hip_runtime.h>

#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  constexpr int repeats = 50;
  const std::string memory = argv[1];
  const bool is_upload = std::string{argv[2]} == "h2d";
  for (int index = 3; index < argc; ++index) {
    const std::size_t size = std::stoul(argv[index]);
    std::vector<char> pageable(memory == "pageable" ? size : 0);
    void* other = pageable.data();
    void* device = nullptr;
    if (memory == "pinned") hipHostMalloc(&other, size);
    if (memory == "peer") {
      hipSetDevice(1);
      hipMalloc(&other, size);
      hipSetDevice(0);
      hipDeviceEnablePeerAccess(1, 0);
    }
    hipMalloc(&device, size);
    void* to = is_upload ? device : other;
    const void* from = is_upload ? other : device;

    for (int warm_up = 0; warm_up < 5; ++warm_up) hipMemcpy(to, from, size, hipMemcpyDefault);
    const auto start = std::chrono::steady_clock::now();
    for (int copy = 0; copy < repeats; ++copy) {
      if (memory == "pageable") {
        hipMemcpy(to, from, size, hipMemcpyDefault);
      } else {
        hipMemcpyAsync(to, from, size, hipMemcpyDefault);
      }
    }
    if (memory != "pageable" && hipDeviceSynchronize() != hipSuccess) return 1;
    const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    std::printf("%.4f\n", time.count() / repeats);

    hipFree(device);
    if (memory == "pinned") hipHostFree(other);
    if (memory == "peer") hipFree(other);
  }
}
