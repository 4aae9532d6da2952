#pragma once

#include "hsa_shim/api/table.h"

namespace copysim::hsa {

/// The entry points of the ROCr that the program would have loaded without copysim. One that this
/// ROCr lacks returns an error. If there is no ROCr, says so and ends the process with status 2.
Table load_real_runtime();

}  // namespace copysim::hsa
