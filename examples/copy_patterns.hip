// Ways of copying that cost more than they need to, each beside the cheaper way. It is an ordinary
// HIP program, and knows nothing of copysim.

#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

constexpr const char* usage = R"(usage: copy_patterns PATTERN
  pieces COUNT                         uploads 8 MiB of pinned memory in so many pieces
  pinned COUNT BYTES                   uploads pinned memory so many times
  pageable COUNT BYTES [MOST_BYTES]    the same from pageable memory, with sizes in that range
  streams same|opposite|pageable       starts two 64 MiB copies on two streams
  rows BYTES                           uploads 1,000 rows of that width as one 2D copy
)";

void check(hipError_t status) {
  if (status == hipSuccess) return;
  std::fprintf(stderr, "HIP failed: %s\n", hipGetErrorString(status));
  std::exit(1);
}

char* on_device(std::size_t size) {
  char* memory = nullptr;
  check(hipMalloc(&memory, size));
  return memory;
}

char* pinned(std::size_t size) {
  char* memory = nullptr;
  check(hipHostMalloc(&memory, size));
  return memory;
}

void upload_in_pieces(std::size_t pieces) {
  constexpr std::size_t size = 8 << 20;
  char* device = on_device(size);
  const char* host = pinned(size);
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    const std::size_t begin = size * piece / pieces;
    const std::size_t end = size * (piece + 1) / pieces;
    check(hipMemcpy(device + begin, host + begin, end - begin, hipMemcpyHostToDevice));
  }
}

void upload_often(const char* host, std::size_t count, std::size_t least, std::size_t most) {
  char* device = on_device(most);
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t size = least + (most - least) * (index % 20) / 19;
    check(hipMemcpy(device, host, size, hipMemcpyHostToDevice));
  }
}

void use_two_streams(const std::string& way) {
  constexpr std::size_t size = 64 << 20;
  std::vector<char> pageable(way == "pageable" ? 2 * size : 0);
  char* host = pageable.empty() ? pinned(2 * size) : pageable.data();
  char* device = on_device(2 * size);
  hipStream_t first = nullptr;
  hipStream_t second = nullptr;
  check(hipStreamCreate(&first));
  check(hipStreamCreate(&second));
  check(hipMemcpyAsync(device, host, size, hipMemcpyHostToDevice, first));
  check(way == "opposite"
            ? hipMemcpyAsync(host + size, device + size, size, hipMemcpyDeviceToHost, second)
            : hipMemcpyAsync(device + size, host + size, size, hipMemcpyHostToDevice, second));
  check(hipDeviceSynchronize());
}

void upload_rows(std::size_t width) {
  constexpr std::size_t rows = 1000;
  constexpr std::size_t device_pitch = 2048;
  const char* host = pinned(width * rows);
  check(hipMemcpy2D(on_device(device_pitch * rows), device_pitch, host, width, width, rows,
                    hipMemcpyHostToDevice));
}

}  // namespace

int main(int argc, char** argv) {
  const std::string pattern = argc > 2 ? argv[1] : "";
  const auto number = [&](int index) { return std::strtoull(argv[index], nullptr, 10); };
  if (pattern == "pieces") {
    upload_in_pieces(number(2));
  } else if (pattern == "pinned" && argc > 3) {
    upload_often(pinned(number(3)), number(2), number(3), number(3));
  } else if (pattern == "pageable" && argc > 3 && number(argc - 1) >= number(3)) {
    const std::vector<char> host(number(argc - 1));
    upload_often(host.data(), number(2), number(3), host.size());
  } else if (pattern == "streams") {
    use_two_streams(argv[2]);
  } else if (pattern == "rows") {
    upload_rows(number(2));
  } else {
    std::fputs(usage, stderr);
    return 2;
  }
}
