// `chunks COUNT HABIT` uploads, doubles and downloads 8 MiB in chunks, on two streams.
// HABIT is one way to do that worse: pageable, one-stream, sync-each or sync-once.

#include <hip/hip_runtime.h>

#include <array>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

constexpr size_t words = 2 << 20;
constexpr unsigned group = 256;

void require(hipError_t status) {
  if (status != hipSuccess) std::exit(1);
}

__global__ void twice(unsigned* data) { data[blockIdx.x * group + threadIdx.x] *= 2; }

}  // namespace

int main(int argc, char** argv) {
  const size_t count = argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 8;
  const std::string habit = argc > 2 ? argv[2] : "";
  std::vector<unsigned> pageable(2 * words);
  unsigned* host = pageable.data();
  unsigned* device = nullptr;
  if (habit != "pageable") require(hipHostMalloc(&host, 2 * words * sizeof *host));
  require(hipMalloc(&device, words * sizeof *device));
  std::array<hipStream_t, 2> streams{};
  for (hipStream_t& stream : streams) require(hipStreamCreate(&stream));

  const size_t chunk = words / count;
  const size_t bytes = chunk * sizeof *host;
  for (size_t index = 0; index < count; ++index) {
    hipStream_t stream = streams[habit == "one-stream" ? 0 : index % 2];
    const size_t at = index * chunk;
    require(hipMemcpyAsync(device + at, host + at, bytes, hipMemcpyHostToDevice, stream));
    twice<<<chunk / group, group, 0, stream>>>(device + at);
    require(hipMemcpyAsync(host + words + at, device + at, bytes, hipMemcpyDeviceToHost, stream));
    if (habit == "sync-each" || (habit == "sync-once" && index + 1 == count / 2)) {
      require(hipDeviceSynchronize());
    }
  }
  require(hipDeviceSynchronize());
}
