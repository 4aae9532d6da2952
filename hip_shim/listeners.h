#pragma once

#include "hip_shim/front.h"

/// Tells the listener what happens, and keeps what it will need to know if there is none yet.
namespace copysim::hip {

/// False for a call that HIP makes to itself, which is not the program's.
bool begin_call(Call& call);
void end_call(Call& call, int error);

void start_range(std::uint64_t id, const char* name);
void end_range(std::uint64_t id);

}  // namespace copysim::hip
