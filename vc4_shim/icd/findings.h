#pragma once

#include <set>
#include <string>

#include "checker/options/check_options.h"
#include "traces/recorder.h"
#include "vc4_shim/device/advisor.h"

namespace copysim::opencl {

/// Writes the hazards and the advice of a process's kernels, each once, unless it is suppressed.
class Findings {
 public:
  Findings(const machine::Machine& machine, traces::Recorder& recorder);

  /// Call it when a launch has ended.
  void review(KernelRun& run, const traces::QpuProfile& profile);

 private:
  void report(const KernelFinding& finding, const traces::QpuProfile& profile);

  traces::Recorder& m_recorder;
  checker::CheckOptions m_options = checker::CheckOptions::from_environment();
  checker::Suppressions m_suppressions{m_options.suppressions, "--suppressions"};
  Advisor m_advisor;
  std::set<std::string> m_reported;
};

}  // namespace copysim::opencl
