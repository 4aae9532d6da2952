#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "vc4_shim/device/kernel_run.h"

namespace copysim::opencl {

/// Finds what a change to a kernel would gain, by making it in the launch's sample and running that
/// on QPUs of its own. Their fibers never end, so it must not be destroyed.
class Advisor {
 public:
  explicit Advisor(const machine::Machine& machine) : m_machine(machine) {}

  /// For a finished launch that took `time`. Nothing, if one much like it has been looked at.
  std::vector<KernelFinding> advise(const KernelRun& run, Time time);

 private:
  /// Empty if the steps deadlock, as those of a kernel that misuses barriers or the mutex can.
  std::optional<Sample::Timing> replay(const Sample& sample, const StepRules& rules);

  const machine::Machine& m_machine;
  std::unique_ptr<model::vc4::Qpus> m_qpus;
  std::vector<std::unique_ptr<model::vc4::Qpus>> m_stuck;
  /// The longest launch that was looked at, by the kernel's serial and the shape of its group.
  std::map<std::pair<std::uint64_t, Extent>, Time> m_longest;
};

}  // namespace copysim::opencl
