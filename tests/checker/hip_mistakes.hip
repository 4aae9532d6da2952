// Each of these makes one mistake, or with a second argument of `right` does the same work without
// it.

#include <hip/hip_runtime.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr std::size_t size = 16 << 20;
constexpr unsigned count = 1 << 14;
bool is_right = false;
void* (*volatile set_bytes)(void*, int, std::size_t) = std::memset;

struct Rig {
  Rig() {
    hipHostMalloc(&host, size);
    hipHostMalloc(&back, size);
    hipMalloc(&device, size);
    hipStreamCreateWithFlags(&first, hipStreamNonBlocking);
    hipStreamCreateWithFlags(&second, hipStreamNonBlocking);
    hipEventCreate(&event);
  }
  ~Rig() { hipDeviceSynchronize(); }

  void order_streams_if_right() const {
    if (!is_right) return;
    hipEventRecord(event, first);
    hipStreamWaitEvent(second, event, 0);
  }

  int* host = nullptr;
  int* back = nullptr;
  int* device = nullptr;
  hipStream_t first{};
  hipStream_t second{};
  hipEvent_t event{};
};

}  // namespace

__global__ void scale(int* values, unsigned step, unsigned first) {
  values[(blockIdx.x * blockDim.x + threadIdx.x) * step + first] *= 3;
}

__global__ void tally(int* total) { atomicAdd(total, 1); }

namespace {

void two_streams() {
  const Rig rig;
  hipMemcpyAsync(rig.device, rig.host, size, hipMemcpyHostToDevice, rig.first);
  rig.order_streams_if_right();
  scale<<<count / 256, 256, 0, rig.second>>>(rig.device, 1, 0);
}

void source_overwritten() {
  const Rig rig;
  hipMemcpyAsync(rig.device, rig.host, size, hipMemcpyHostToDevice, rig.first);
  is_right ? hipStreamSynchronize(rig.first) : usleep(50'000);
  set_bytes(rig.host, 1, 64);
}

void result_loaded() {
  const Rig rig;
  scale<<<count / 256, 256, 0, rig.first>>>(rig.host, 1, 0);
  if (is_right) hipStreamSynchronize(rig.first);
  std::printf("%d\n", rig.host[100]);
}

/// The kernels take every other word: different ones, or else the same.
void interleaved() {
  const Rig rig;
  scale<<<count / 256, 256, 0, rig.first>>>(rig.device, 2, 0);
  scale<<<count / 256, 256, 0, rig.second>>>(rig.device, 2, is_right ? 1 : 2);
  tally<<<1, 64, 0, rig.first>>>(rig.device + 4 * count);
  tally<<<1, 64, 0, rig.second>>>(rig.device + 4 * count);
}

void kernel_overrun() {
  int* device = nullptr;
  hipMalloc(&device, (is_right ? 256 : 250) * sizeof(int));
  scale<<<1, 256>>>(device, 1, 0);
  hipFree(device);
}

void pageable_async() {
  const Rig rig;
  std::vector<char> pageable(size);
  for (int round = 0; round < 3; ++round) {
    hipMemcpyAsync(rig.device, is_right ? static_cast<void*>(rig.host) : pageable.data(), size,
                   hipMemcpyHostToDevice, rig.first);
  }
}

/// Nothing has opened the GPU when these threads start. It makes no mistake.
void racing_threads() {
  const auto work = [](int index) {
    hipSetDevice(index % 2);
    const Rig rig;
    std::vector<char> pageable((index + 1) << 19);
    for (int round = 0; round < 40; ++round) hipMemsetAsync(rig.device, round, 1001, rig.first);
    hipMemcpyAsync(rig.back, rig.device, size >> index, hipMemcpyDeviceToHost, rig.first);
    hipStreamSynchronize(rig.first);
    hipMemcpy(rig.device, pageable.data(), pageable.size(), hipMemcpyHostToDevice);
    set_bytes(rig.back, 0, 1000);
    hipHostFree(rig.back);
    hipFree(rig.device);
  };
  std::vector<std::thread> threads(4);
  for (int index = 0; index < 4; ++index) threads[index] = std::thread(work, index);
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

int main(int /*argc*/, char** argv) {
  is_right = std::string{argv[2]} == "right";
  const std::map<std::string, void (*)()> mistakes{
      {"two-streams", two_streams},       {"source-overwritten", source_overwritten},
      {"result-loaded", result_loaded},   {"interleaved", interleaved},
      {"kernel-overrun", kernel_overrun}, {"pageable-async", pageable_async},
      {"racing-threads", racing_threads},
  };
  mistakes.at(argv[1])();
}
