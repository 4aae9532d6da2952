// Built with AddressSanitizer. With an argument, it overruns the heap after its copies.

#include <thread>

#include "tests/hsa/hsa_machine.h"

int main(int argc, char** /*argv*/) {
  using namespace copysim::testing;
  const Data data = pattern(mib, 1);
  const Buffer device(gpu(), mib);
  std::jthread([&] { device.write(data); }).join();
  Data back = device.read();
  if (back != data) return 2;
  void* (*volatile copy)(void*, const void*, std::size_t) = std::memcpy;
  copy(back.data(), device.at(), kib);
  if (argc > 1) copy(back.data() + mib - 1, data.data(), 2);
}
