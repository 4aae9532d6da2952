#pragma once

#include <set>
#include <string>

#include "checker/options/check_options.h"
#include "events/event_stream.h"
#include "vc4_shim/device/advisor.h"

namespace copysim::opencl {

/// Writes the hazards and the advice of a process's kernels, each once, unless it is suppressed.
class Findings {
 public:
  Findings(const machine::Machine& machine, events::EventStream& events);

  /// Call it when a launch has ended.
  void review(KernelRun& run, const events::QpuProfile& profile);

 private:
  void report(const KernelFinding& finding, const events::QpuProfile& profile);

  events::EventStream& m_events;
  checker::CheckOptions m_options = checker::CheckOptions::from_environment();
  checker::Suppressions m_suppressions{m_options.suppressions, "--suppressions"};
  Advisor m_advisor;
  std::set<std::string> m_reported;
};

}  // namespace copysim::opencl
