#pragma once

#include <optional>

#include "vc4_shim/device/kernel_finding.h"
#include "vc4_shim/device/step.h"

namespace copysim::opencl {

/// Says so if the code that VC4C generates for a copy would give wrong data.
std::optional<KernelFinding> hazard_of(const Step& copy);

}  // namespace copysim::opencl
