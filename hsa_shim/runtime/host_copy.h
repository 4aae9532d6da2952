#pragma once

#include "hsa_shim/runtime/ordering.h"

namespace copysim::hsa {

/// An asynchronous copy between two CPU agents. As in ROCr, a thread of its own does it.
void start_host_copy(preload::Session& session, const LinearCopy& copy, Ordering ordering);

}  // namespace copysim::hsa
