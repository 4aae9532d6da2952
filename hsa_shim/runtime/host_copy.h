#pragma once

#include "hsa_shim/runtime/copy_signals.h"

namespace copysim::hsa {

/// An asynchronous copy between two CPU agents. As in ROCr, a thread of its own does it.
void start_host_copy(session::Session& session, const LinearCopy& copy, CopySignals signals);

}  // namespace copysim::hsa
