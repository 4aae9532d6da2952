// Wastes time in one way, or with a second argument does the same work with the remedy applied.
// Usage: remedies CASE [mended]

#include <hip/hip_runtime.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

namespace {

constexpr size_t kib = 1024;
constexpr size_t mib = 1024 * kib;
constexpr auto up = hipMemcpyHostToDevice;
constexpr auto down = hipMemcpyDeviceToHost;

bool mended = false;

char* on_device(size_t size) {
  char* memory = nullptr;
  hipMalloc(&memory, size);
  return memory;
}

char* pinned(size_t size) {
  char* memory = nullptr;
  hipHostMalloc(&memory, size);
  return memory;
}

char* pageable(size_t size) { return static_cast<char*>(aligned_alloc(4 * kib, size)); }

/// Pageable, or pinned if that is the remedy.
struct HostBuffer {
  explicit HostBuffer(size_t size) : bytes(mended ? pinned(size) : pageable(size)) {}
  ~HostBuffer() {
    if (mended) hipHostFree(bytes);
  }
  operator char*() const { return bytes; }

  char* bytes;
};

__global__ void increment(char* bytes) { ++bytes[blockIdx.x * 256 + threadIdx.x]; }

hipStream_t new_stream() {
  hipStream_t stream = nullptr;
  hipStreamCreateWithFlags(&stream, hipStreamNonBlocking);
  return stream;
}

void upload_pieces(size_t pieces, size_t size, char* host) {
  char* device = on_device(pieces * size);
  if (mended) return static_cast<void>(hipMemcpy(device, host, pieces * size, up));
  for (size_t i = 0; i < pieces; ++i) hipMemcpy(device + i * size, host + i * size, size, up);
}

void tiny() { upload_pieces(500, kib, pinned(500 * kib)); }
void tiny_and_long() { upload_pieces(20000, 256, pinned(20000 * 256)); }

void tiny_pageable() {
  const HostBuffer host(2000 * kib);
  upload_pieces(200, 10 * kib, host);
}

void tiny_async() {
  char* host = pinned(mib);
  char* device = on_device(mib);
  hipStream_t stream = new_stream();
  const size_t size = mended ? mib : 2 * kib;
  for (size_t at = 0; at < mib; at += size)
    hipMemcpyAsync(host + at, device + at, size, down, stream);
  hipStreamSynchronize(stream);
}

/// Each download may decide the next upload, so there is nothing to merge.
void ping_pong() {
  char* host = pinned(kib);
  char* device = on_device(kib);
  for (int i = 0; i < 200; ++i) {
    hipMemcpy(device, host, kib, up);
    hipMemcpy(host, device, kib, down);
  }
}

void round_trips(size_t size, int count) {
  const HostBuffer host(size);
  char* device = on_device(size);
  for (int i = 0; i < count; ++i) {
    hipMemcpy(device, host, size, up);
    hipMemcpy(host, device, size, down);
  }
}

void repinning() { round_trips(4 * mib, 4); }
void long_staging() { round_trips(64 * kib, 4000); }
void staging() { round_trips(512 * kib, 40); }

void registering() {
  char* host = pageable(4 * mib);
  char* device = on_device(4 * mib);
  for (int i = 0; i < 8; ++i) {
    if (!mended || i == 0) hipHostRegister(host, 4 * mib, 0);
    hipMemcpy(device, host, 4 * mib, up);
    if (!mended || i == 7) hipHostUnregister(host);
  }
}

void pageable_async() {
  const HostBuffer in(4 * mib);
  const HostBuffer out(4 * mib);
  char* device = on_device(8 * mib);
  hipStream_t first = new_stream();
  hipStream_t second = new_stream();
  for (int i = 0; i < 8; ++i) {
    hipMemcpyAsync(device, in, 4 * mib, up, first);
    hipMemcpyAsync(out, device + 4 * mib, 4 * mib, down, second);
    hipDeviceSynchronize();
  }
}

void bar_reads() {
  char* host = pinned(256 * kib);
  char* device = on_device(256 * kib);
  hipMemcpy(device, host, 256 * kib, up);
  const volatile size_t size = 256 * kib;
  for (int i = 0; i < 8; ++i) {
    if (mended) {
      hipMemcpy(host, device, size, down);
    } else {
      std::memcpy(host, device, size);
    }
  }
}

void row_pitch() {
  constexpr size_t rows = 500;
  const size_t width = mended ? 1044 : 1042;
  char* host = pinned(mib);
  char* device = on_device(mib);
  for (int i = 0; i < 2; ++i) hipMemcpy2D(device, width, host, width, width, rows, up);
}

void one_engine() {
  char* host = pinned(8 * mib);
  char* device = on_device(8 * mib);
  hipStream_t first = new_stream();
  hipStream_t second = mended ? new_stream() : first;
  for (int i = 0; i < 16; ++i) {
    hipMemcpyAsync(device, host, 4 * mib, up, first);
    hipMemcpyAsync(host + 4 * mib, device + 4 * mib, 4 * mib, down, second);
  }
  hipDeviceSynchronize();
}

/// Each stream uploads a chunk and downloads it again.
void two_way_streams() {
  char* in = pinned(8 * mib);
  char* out = pinned(8 * mib);
  char* device = on_device(8 * mib);
  hipStream_t streams[] = {new_stream(), new_stream()};
  hipEvent_t uploaded = nullptr;
  hipEventCreateWithFlags(&uploaded, hipEventDisableTiming);
  for (int round = 0; round < 4; ++round) {
    for (size_t i = 0; i < 4; ++i) {
      const size_t at = i * 2 * mib;
      hipMemcpyAsync(device + at, in + at, 2 * mib, up, streams[mended ? 0 : i % 2]);
      if (mended) {
        hipEventRecord(uploaded, streams[0]);
        hipStreamWaitEvent(streams[1], uploaded, 0);
      }
      hipMemcpyAsync(out + at, device + at, 2 * mib, down, streams[mended ? 1 : i % 2]);
    }
    hipDeviceSynchronize();
  }
}

/// Uploads on two streams by turns, each with a kernel after it.
void synchronise_each(size_t stride, bool is_timed) {
  constexpr size_t size = 512 * kib;
  char* host = pinned(40 * size);
  char* device = on_device(40 * size);
  hipStream_t streams[] = {new_stream(), new_stream()};
  for (size_t i = 0; i < 40; ++i) {
    hipMemcpyAsync(device + i * size, host + i * stride, size, up, streams[i % 2]);
    increment<<<16, 256, 0, streams[i % 2]>>>(device + i * size);
    if (!mended) hipStreamSynchronize(streams[i % 2]);
    if (is_timed) std::chrono::steady_clock::now();
  }
  hipDeviceSynchronize();
}

void needless_sync() { synchronise_each(512 * kib, false); }
/// The host may be refilling its one buffer after each wait.
void sync_to_refill() { synchronise_each(0, false); }
void sync_to_time() { synchronise_each(512 * kib, true); }

void launch_each(char* bytes, int streams) {
  hipStream_t stream[] = {new_stream(), new_stream()};
  for (int i = 0; i < 200; ++i) {
    increment<<<1, 256, 0, stream[i % streams]>>>(bytes);
    if (!mended) hipStreamSynchronize(stream[i % streams]);
  }
  hipDeviceSynchronize();
}

void sync_between_kernels() { launch_each(on_device(kib), 1); }
void sync_between_streams() { launch_each(on_device(kib), 2); }
void sync_to_read() { launch_each(pinned(kib), 1); }

/// Chunks go up, through a kernel and down, on two streams by turns.
void pipeline() {
  constexpr size_t size = 512 * kib;
  const HostBuffer in(8 * size);
  const HostBuffer out(8 * size);
  char* device = on_device(8 * size);
  hipStream_t streams[] = {new_stream(), new_stream()};
  for (int round = 0; round < 6; ++round) {
    for (size_t i = 0; i < 8; ++i) {
      hipMemcpyAsync(device + i * size, in + i * size, size, up, streams[i % 2]);
      increment<<<16, 256, 0, streams[i % 2]>>>(device + i * size);
      hipMemcpyAsync(out + i * size, device + i * size, size, down, streams[i % 2]);
    }
    hipDeviceSynchronize();
  }
}

/// Two wastes, with a remedy each.
void tiny_and_repinning() {
  tiny();
  repinning();
}

/// Each buffer is pinned once, by the program or by HIP.
void pinned_once() {
  char* device = on_device(4 * mib);
  for (int i = 0; i < 8; ++i) {
    char* host = pageable(4 * mib);
    if (i % 2 == 0) hipHostRegister(host, 4 * mib, 0);
    hipMemcpy(device, host, 4 * mib, up);
  }
}

void streams() {
  for (int i = 0; i < 50; ++i) hipStreamDestroy(new_stream());
}

void killed() {
  repinning();
  std::raise(SIGKILL);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> cases{{"tiny", tiny},
                                                {"tiny_and_long", tiny_and_long},
                                                {"tiny_pageable", tiny_pageable},
                                                {"tiny_async", tiny_async},
                                                {"ping_pong", ping_pong},
                                                {"repinning", repinning},
                                                {"staging", staging},
                                                {"long_staging", long_staging},
                                                {"registering", registering},
                                                {"pageable_async", pageable_async},
                                                {"pipeline", pipeline},
                                                {"bar_reads", bar_reads},
                                                {"row_pitch", row_pitch},
                                                {"one_engine", one_engine},
                                                {"two_way_streams", two_way_streams},
                                                {"needless_sync", needless_sync},
                                                {"sync_to_refill", sync_to_refill},
                                                {"sync_to_time", sync_to_time},
                                                {"sync_between_kernels", sync_between_kernels},
                                                {"sync_between_streams", sync_between_streams},
                                                {"sync_to_read", sync_to_read},
                                                {"tiny_and_repinning", tiny_and_repinning},
                                                {"pinned_once", pinned_once},
                                                {"streams", streams},
                                                {"killed", killed}};
  mended = argc > 2;
  cases.at(argv[1])();
  return hipGetLastError() == hipSuccess ? 0 : 1;
}
