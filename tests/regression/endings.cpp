// `endings HOW` makes two copies and then ends in that way. `endings whole` makes all ten.

#include <csignal>
#include <cstdlib>
#include <string_view>

#include "tests/hsa/hsa_machine.h"

int main(int argc, char** argv) try {
  using namespace copysim::testing;
  const std::string_view how = argc > 1 ? argv[1] : "whole";
  const Buffer host(cpu(), mib);
  const Buffer device(gpu(), mib);
  const Signal done;
  for (int copies = 0; copies < 10; ++copies) {
    if (copies == 2) {
      if (how == "abort") std::abort();
      if (how == "kill") std::raise(SIGKILL);
      if (how == "fail") return 1;
      if (how == "hang") Signal{1}.wait();
    }
    done.set(1);
    start_copy(device, host, done);
    done.wait();
  }
} catch (const std::exception&) {
  return 2;
}
