// What run_benchmark runs under copysim: `workloads COUNT BYTES` makes that many blocking uploads.

#include <cstdio>
#include <exception>
#include <string>

#include "tests/hsa/hsa_machine.h"

int main(int argc, char** argv) try {
  using namespace copysim::testing;
  if (argc != 3) return 2;
  const unsigned long count = std::stoul(argv[1]);
  const std::size_t size = std::stoul(argv[2]);
  HsaMachine::get();
  if (count > 0) {
    const Buffer from(cpu(), size);
    const Buffer to(gpu(), size);
    const Signal done;
    for (unsigned long copy = 0; copy < count; ++copy) {
      done.set(1);
      start_copy(to, from, done);
      done.wait();
    }
  }
  check(hsa_shut_down());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
