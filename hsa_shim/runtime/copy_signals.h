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
struct CopySignals {
  std::vector<SharedSignal> dependencies;
  SharedSignal completion;
  bool timed = false;

  /// As packets name them.
  [[nodiscard]] std::vector<Address> dependency_addresses() const {
    std::vector<Address> addresses;
    addresses.reserve(dependencies.size());
    for (const SharedSignal& signal : dependencies) addresses.push_back(signal->handle().handle);
    return addresses;
  }
};

}  // namespace copysim::hsa
