#pragma once

namespace copysim::run_environment {

/// A process that starts OpenCL on a machine without it leaves this file in the work directory.
inline constexpr const char* opencl_marker = "used-opencl";

}  // namespace copysim::run_environment
