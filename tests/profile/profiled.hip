// Usage: profiled SCENARIO [ARGUMENT]. It prints "LINE BYTES NANOSECONDS" for the line that a
// profile must lead with, by its own clock. An ARGUMENT of "without" leaves out that line's calls.
#include <hip/hip_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>

// NOLINTBEGIN(readability-identifier-naming): roctx's own names.
extern "C" int roctxRangePushA(const char* name);
extern "C" int roctxRangePop();
// NOLINTEND(readability-identifier-naming)

namespace {

using Clock = std::chrono::steady_clock;
constexpr size_t mib = 1 << 20;
constexpr size_t buffer_size = 64 * mib;
constexpr hipMemcpyKind up = hipMemcpyHostToDevice;
constexpr hipMemcpyKind down = hipMemcpyDeviceToHost;

std::string argument;
char *device, *device2, *pinned, *pinned2, *pageable, *on_other_gpu;
hipStream_t first, second;
int marked_line = 0;
size_t marked_bytes = 0;

#define MARKED(bytes, call) \
  (marked_line = __LINE__, marked_bytes += (bytes), argument == "without" ? void() : void(call))

__global__ void spin(long cycles, int* flag) {
  const long start = clock64();
  while (clock64() - start < cycles) {
  }
  *flag = 1;
}

__global__ void add_one(int* to, const int* from) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  to[i] = from[i] + 1;
}

void compute(long cycles, hipStream_t stream) {
  spin<<<1, 1, 0, stream>>>(cycles, reinterpret_cast<int*>(device2) + (stream == second ? 64 : 0));
}

void repeat(int count, size_t size, char* to, char* from, hipMemcpyKind kind) {
  for (int i = 0; i < count; ++i) MARKED(size, hipMemcpy(to, from, size, kind));
}

void two_streams(char* host, bool is_opposite) {
  const hipStream_t streams[] = {first, second};
  for (int i = 0; i < 2; ++i) {
    char* const on_gpu = i == 0 ? device : device2;
    const bool reads = is_opposite && i == 1;
    char* const to = reads ? pinned2 : on_gpu;
    char* const from = reads ? on_gpu : host;
    MARKED(buffer_size, hipMemcpyAsync(to, from, buffer_size, reads ? down : up, streams[i]));
  }
  hipDeviceSynchronize();
}

void rows(size_t width) {
  MARKED(width * 1000, hipMemcpy2D(device, width, pinned, width, width, 1000, up));
}

void beside_kernel(long cycles) {
  compute(cycles, first);
  MARKED(buffer_size, hipMemcpyAsync(device, pinned, buffer_size, up, second));
  hipDeviceSynchronize();
}

void pipeline() {
  for (int i = 0; i < 8; ++i) {
    const hipStream_t stream = i % 2 == 0 ? first : second;
    MARKED(8 * mib, hipMemcpyAsync(device + i * 8 * mib, pinned, 8 * mib, up, stream));
    compute(200000, stream);
  }
  hipDeviceSynchronize();
}

void run(const std::string& name) {
  if (name == "threshold") repeat(300, 180 << 10, device, pageable, up);
  if (name == "pageable") repeat(4, 16 * mib, device, pageable, up);
  if (name == "download") repeat(100, 100000, pageable, device, down);
  if (name == "small") repeat(1000, 4096, device, pinned, up);
  if (name == "bar") MARKED(mib, std::memcpy(pageable, device, mib + argument.size()));
  if (name == "one_way") two_streams(pinned, false);
  if (name == "both_ways") two_streams(pinned, true);
  if (name == "pageable_streams") two_streams(pageable, false);
  if (name == "odd_pitch") rows(1042);
  if (name == "hidden") beside_kernel(10000000);
  if (name == "partly_hidden") beside_kernel(2000000);
  if (name == "pipeline") pipeline();
  if (name == "behind_kernel") {
    compute(10000000, nullptr);
    repeat(1, 16 * mib, device, pinned, up);
  }
  if (name == "many_beside_kernel") {
    compute(20000000, first);
    for (int i = 0; i < 2000; ++i) {
      MARKED(4096, hipMemcpyWithStream(device, pinned, 4096, up, second));
    }
    hipDeviceSynchronize();
  }
  if (name == "rival") {
    MARKED(buffer_size, hipMemcpyAsync(device, pinned, buffer_size, up, first));
    hipMemcpyAsync(device2, pinned2, buffer_size, up, second);
    hipDeviceSynchronize();
  }
  if (name == "polled") {
    MARKED(buffer_size, hipMemcpyAsync(device, pinned, buffer_size, up, first));
    while (hipStreamQuery(first) == hipErrorNotReady) {
    }
  }
  if (name == "thread") {
    std::thread([] {
      repeat(2, 32 * mib, device, pinned, up);
      hipStreamSynchronize(nullptr);
    }).join();
  }
  if (name == "peer") MARKED(16 * mib, hipMemcpyPeer(on_other_gpu, 1, device, 0, 16 * mib));
  if (name == "fill") {
    MARKED(16 * mib + 1, hipMemset(device, 0, 16 * mib + 1));
    hipDeviceSynchronize();
  }
  if (name == "zero_copy") {
    MARKED(4 * mib, (add_one<<<4096, 256>>>((int*)device, (int*)pinned)));
    hipDeviceSynchronize();
  }
  if (name == "flag") {
    MARKED(4, (spin<<<1, 1>>>(17250000, (int*)pinned)));
    hipDeviceSynchronize();
  }
  if (name == "ranges") {
    hipMemcpy(device2, pinned, argument == "slow_setup" ? buffer_size : mib, up);
    for (int step = 0; step < 3; ++step) {
      roctxRangePushA("step");
      repeat(1, 8 * mib, device, argument == "slow_step" ? pageable : pinned, up);
      roctxRangePop();
    }
  }
}

}  // namespace

int main(int count, char** words) {
  if (count < 2) return 2;
  argument = count > 2 ? words[2] : "";
  hipSetDevice(1);
  hipMalloc(&on_other_gpu, buffer_size);
  hipSetDevice(0);
  hipMalloc(&device, buffer_size);
  hipMalloc(&device2, buffer_size);
  hipHostMalloc(&pinned, buffer_size);
  hipHostMalloc(&pinned2, buffer_size);
  pageable = static_cast<char*>(std::calloc(buffer_size, 1));
  hipStreamCreateWithFlags(&first, hipStreamNonBlocking);
  hipStreamCreateWithFlags(&second, hipStreamNonBlocking);
  // HIP sets a stream up in the first call that uses it, whichever that is.
  for (const hipStream_t stream : {hipStream_t{}, first, second}) {
    compute(0, stream);
    hipStreamSynchronize(stream);
  }

  const Clock::time_point start = Clock::now();
  run(words[1]);
  const std::chrono::nanoseconds time = Clock::now() - start;
  std::printf("%d %zu %lld\n", marked_line, marked_bytes, static_cast<long long>(time.count()));
  return hipDeviceSynchronize();
}
