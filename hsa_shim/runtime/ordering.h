#pragma once

#include <vector>

#include "hsa_shim/runtime/signals.h"

namespace copysim::hsa {

struct LinearCopy {
  Address destination = 0;
  Address source = 0;
  Bytes size;
};

/// What an asynchronous operation waits for, and what it tells when it is done.
struct Ordering {
  std::vector<SharedSignal> dependencies;
  SharedSignal completion;
  bool timed = false;
};

}  // namespace copysim::hsa
