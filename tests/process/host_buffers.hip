// Copies from buffers on the heap and the stack, or with `in-flight` ends without waiting.

#include <hip/hip_runtime.h>
#include <unistd.h>

#include <string>
#include <vector>

int main(int count, char** arguments) {
  const std::vector<std::string> words(arguments, arguments + count);
  std::vector<char> early(6000);
  char* device = nullptr;
  hipMalloc(&device, 4 << 20);

  if (count > 2 && words[1] == "in-flight") {
    char* pinned = nullptr;
    hipHostMalloc(&pinned, 4 << 20);
    hipStream_t stream{};
    hipStreamCreate(&stream);
    for (int copy = 0; copy < 3; ++copy) {
      hipMemcpyAsync(device, pinned, 4 << 20, hipMemcpyHostToDevice, stream);
    }
    if (words[2] == "_exit") _exit(0);
    return 0;
  }

  char local[6000] = {1};
  std::vector<std::vector<char>> buffers;
  for (const std::size_t size : {300, 5000, 70'000, 200'000, 3'000'000}) buffers.emplace_back(size);
  const auto use = [&](char* buffer, std::size_t size) {
    hipMemcpy(device, buffer, size, hipMemcpyHostToDevice);
    hipHostRegister(buffer, size, 0);
    hipMemcpy(buffer, device, size, hipMemcpyDeviceToHost);
    hipHostUnregister(buffer);
  };
  use(early.data(), early.size());
  use(local, sizeof local);
  for (std::vector<char>& buffer : buffers) use(buffer.data(), buffer.size());
  return hipGetLastError();
}
