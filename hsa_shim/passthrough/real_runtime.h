#pragma once

#include <string_view>

#include "hsa_shim/api/table.h"

namespace copysim::hsa {

/// The entry points of the ROCr that the program would have loaded without copysim. One that this
/// ROCr lacks returns an error. If there is no ROCr, says so and ends the process with status 2.
Table load_real_runtime();

/// For when the run cannot go on as it was asked to.
[[noreturn]] void exit_for_bad_input(std::string_view message);

}  // namespace copysim::hsa
