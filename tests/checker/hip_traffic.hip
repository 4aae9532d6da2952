// A correct program that does random things on several streams, and orders them in every way that
// HIP offers. The argument is the seed.

#include <hip/hip_runtime.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

#include "../hip/test_common.h"

__global__ void add(int* to, const int* from, unsigned count) {
  for (unsigned index = threadIdx.x; index < count; index += blockDim.x) to[index] += from[index];
}

namespace {

constexpr std::size_t room = 3 << 20;
void* (*volatile set_bytes)(void*, int, std::size_t) = std::memset;

enum class Kind { device, peer, pinned, registered, pageable };

struct Buffer {
  void allocate() {
    if (kind == Kind::pinned) {
      HIPCHECK(hipHostMalloc(&bytes, room));
    } else if (is_on_host()) {
      bytes = static_cast<char*>(std::aligned_alloc(4096, room));
      if (kind == Kind::registered) HIPCHECK(hipHostRegister(bytes, room, 0));
    } else {
      HIPCHECK(hipSetDevice(kind == Kind::peer ? 1 : 0));
      HIPCHECK(hipMalloc(&bytes, room));
      HIPCHECK(hipSetDevice(0));
    }
  }
  void release() const {
    if (kind == Kind::registered) HIPCHECK(hipHostUnregister(bytes));
    if (kind == Kind::pinned) HIPCHECK(hipHostFree(bytes));
    if (!is_on_host()) HIPCHECK(hipFree(bytes));
    if (kind == Kind::registered || kind == Kind::pageable) std::free(bytes);
  }
  [[nodiscard]] bool is_on_host() const { return kind >= Kind::pinned; }

  Kind kind{};
  char* bytes = nullptr;
  /// Where it was last used, unless the host has waited for that.
  int stream = -1;
};

class Traffic {
 public:
  explicit Traffic(unsigned seed) : m_dice(seed) {
    HIPCHECK(hipStreamCreate(&m_streams[1]));
    for (std::size_t index = 2; index < m_streams.size(); ++index) {
      HIPCHECK(hipStreamCreateWithFlags(&m_streams[index], hipStreamNonBlocking));
    }
    for (hipEvent_t& event : m_events) HIPCHECK(hipEventCreate(&event));
    for (Buffer& buffer : m_buffers) buffer.allocate();
  }

  void step() {
    Buffer& to = m_buffers[below(m_buffers.size())];
    Buffer& from = m_buffers[below(m_buffers.size())];
    if (&to == &from) return use_on_host(to);
    // HIP does these on the CPU, whatever the stream holds.
    if (to.is_on_host() && from.is_on_host()) return;

    const int index = static_cast<int>(below(m_streams.size()));
    hipStream_t stream = m_streams[index];
    order_before(to, index);
    order_before(from, index);
    const std::size_t size = std::array<std::size_t, 5>{16, 3000, 70'000, 1 << 20, room}[below(5)];
    const bool is_near = (to.kind == Kind::device || to.kind == Kind::pinned) &&
                         (from.kind == Kind::device || from.kind == Kind::pinned);
    const std::size_t way = below(6);
    if (way == 0 && is_near) {
      add<<<1, 64, 0, stream>>>(reinterpret_cast<int*>(to.bytes),
                                reinterpret_cast<int*>(from.bytes), 500);
    } else if (way == 1 && is_near) {
      const std::size_t pitch = 1000 + below(2);
      HIPCHECK(
          hipMemcpy2DAsync(to.bytes, pitch, from.bytes, 1024, 500, 9, hipMemcpyDefault, stream));
    } else if (way == 2 && to.kind == Kind::device) {
      HIPCHECK(hipMemsetAsync(to.bytes + 1, 1, 3000, stream));
    } else {
      const bool needs_kernel = !to.is_on_host() && !from.is_on_host();
      HIPCHECK(hipMemcpyAsync(to.bytes, from.bytes, needs_kernel ? size % 100'000 : size,
                              hipMemcpyDefault, stream));
    }
    to.stream = from.stream = index;
  }

  ~Traffic() {
    for (Buffer& buffer : m_buffers) wait_on_host(buffer);
    for (const Buffer& buffer : m_buffers) buffer.release();
  }

 private:
  std::size_t below(std::size_t limit) { return m_dice() % limit; }

  hipEvent_t mark(int stream) {
    hipEvent_t event = m_events[below(m_events.size())];
    HIPCHECK(hipEventRecord(event, m_streams[stream]));
    return event;
  }

  void order_before(Buffer& buffer, int stream) {
    if (buffer.stream < 0 || buffer.stream == stream) return;
    // The null stream and a blocking one wait for each other.
    if (buffer.stream + stream == 1) return;
    if (below(3) == 0 || buffer.kind == Kind::pageable) return wait_on_host(buffer);
    HIPCHECK(hipStreamWaitEvent(m_streams[stream], mark(buffer.stream), 0));
  }

  void wait_on_host(Buffer& buffer) {
    if (buffer.stream < 0) return;
    hipStream_t stream = m_streams[buffer.stream];
    std::atomic<bool> called = false;
    const auto callback = [](hipStream_t, hipError_t, void* flag) {
      *static_cast<std::atomic<bool>*>(flag) = true;
    };
    switch (below(7)) {
      case 0: HIPCHECK(hipDeviceSynchronize()); break;
      case 1: HIPCHECK(hipStreamSynchronize(stream)); break;
      case 2: HIPCHECK(hipEventSynchronize(mark(buffer.stream))); break;
      case 3: std::thread([stream] { HIPCHECK(hipStreamSynchronize(stream)); }).join(); break;
      case 4:
        for (hipEvent_t event = mark(buffer.stream); hipEventQuery(event) != hipSuccess;) {
        }
        break;
      case 5:
        while (hipStreamQuery(stream) != hipSuccess) {
        }
        break;
      default:
        HIPCHECK(hipStreamAddCallback(stream, callback, &called, 0));
        while (!called) usleep(100'000);
    }
    buffer.stream = -1;
  }

  void use_on_host(Buffer& buffer) {
    // hipFree waits for its own device by itself.
    if (buffer.kind != Kind::device) wait_on_host(buffer);
    if (buffer.is_on_host() && below(4) != 0) {
      set_bytes(buffer.bytes, 1, 5000);
      buffer.bytes[8000] = 1;
      return;
    }
    buffer.release();
    buffer.allocate();
  }

  std::mt19937 m_dice;
  std::array<hipStream_t, 7> m_streams{};
  std::array<hipEvent_t, 3> m_events{};
  std::array<Buffer, 8> m_buffers{{{Kind::device},
                                   {Kind::device},
                                   {Kind::device},
                                   {Kind::peer},
                                   {Kind::pinned},
                                   {Kind::pinned},
                                   {Kind::registered},
                                   {Kind::pageable}}};
};

}  // namespace

int main(int /*argc*/, char** argv) {
  {
    Traffic traffic(std::atoi(argv[1]));
    for (int count = 0; count < 600; ++count) traffic.step();
  }
  passed();
}
