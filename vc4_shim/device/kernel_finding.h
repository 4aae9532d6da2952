#pragma once

#include <set>
#include <string>

#include "checker/options/suppressions.h"
#include "vc4_shim/device/kernel_code.h"

namespace copysim::opencl {

/// A hazard or a piece of advice, about some lines of a kernel.
struct KernelFinding {
  checker::Rule rule{};
  std::set<SourceLine> lines;
  std::string text;
  std::string subject;  ///< Tells apart those of one rule on the same lines.
};

}  // namespace copysim::opencl
