#include "tests/hsa/hsa_machine.h"

using namespace copysim::testing;

/// Overwrites the source of an upload that is under way.
extern "C" void race() {
  const Buffer host(cpu(), mib);
  const Buffer device(gpu(), mib);
  const Signal done;
  start_copy(device, host, done);
  std::memset(host.at(), 1, host.size());
  done.wait();
}
