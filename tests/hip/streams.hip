// Times large pinned copies by the program's own clock and by events, and uses streams from several
// threads. It prints one figure a line.

#include <array>
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "test_common.h"

namespace {

constexpr std::size_t size = 64 << 20;

struct Lane {
  Lane() {
    HIPCHECK(hipHostMalloc(&host, size));
    HIPCHECK(hipMalloc(&device, size));
    HIPCHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  }
  void upload(std::size_t bytes = size) const {
    HIPCHECK(hipMemcpyAsync(device, host, bytes, hipMemcpyHostToDevice, stream));
  }
  void download(std::size_t bytes = size) const {
    HIPCHECK(hipMemcpyAsync(host, device, bytes, hipMemcpyDeviceToHost, stream));
  }

  char* host = nullptr;
  char* device = nullptr;
  hipStream_t stream = nullptr;
};

template <class Action>
void print_time(const char* name, Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  HIPCHECK(hipDeviceSynchronize());
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
  std::printf("%s %.0f\n", name, took.count());
}

void print_event_time(const Lane& lane) {
  std::array<hipEvent_t, 2> events{};
  for (hipEvent_t& event : events) HIPCHECK(hipEventCreate(&event));
  HIPCHECK(hipEventRecord(events[0], lane.stream));
  lane.upload();
  HIPCHECK(hipEventRecord(events[1], lane.stream));
  while (hipEventQuery(events[1]) == hipErrorNotReady) {
  }
  float milliseconds = 0;
  HIPCHECK(hipEventElapsedTime(&milliseconds, events[0], events[1]));
  std::printf("events %.0f\n", milliseconds * 1e6);
}

void print_callbacks_from_threads() {
  std::atomic<int> callbacks = 0;
  const auto work = [&](int device) {
    HIPCHECK(hipSetDevice(device));
    const Lane lane;
    const auto count = [](hipStream_t, hipError_t, void* total) {
      ++*static_cast<std::atomic<int>*>(total);
    };
    for (int round = 0; round < 5; ++round) {
      lane.upload(1 << 20);
      HIPCHECK(hipStreamAddCallback(lane.stream, count, &callbacks, 0));
      lane.download(1 << 20);
    }
    HIPCHECK(hipStreamSynchronize(lane.stream));
    HIPCHECK(hipStreamDestroy(lane.stream));
  };
  std::vector<std::thread> threads;
  for (const int device : {0, 1, 0, 1}) threads.emplace_back(work, device);
  for (std::thread& thread : threads) thread.join();
  std::printf("callbacks %d\n", callbacks.load());
}

}  // namespace

int main() {
  const Lane first;
  const Lane second;
  print_time("warm-up", [&] { first.upload(1), second.download(1); });
  print_time("one", [&] { first.upload(); });
  print_time("same-way", [&] { first.upload(), second.upload(); });
  print_time("opposite-ways", [&] { first.upload(), second.download(); });
  print_event_time(first);
  print_callbacks_from_threads();
}
