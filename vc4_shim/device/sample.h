#pragma once

#include <vector>

#include "vc4_shim/device/step.h"

namespace copysim::opencl {

struct RecordedStep : Step {
  model::vc4::Clocks lead = 0;  ///< The arithmetic and the TMU loads since the last step.
  const Site* async = nullptr;  ///< The async copy that it is part of.
};

/// What one work-item did, in order.
using Script = std::vector<RecordedStep>;

/// The steps of a launch's first groups. Advice changes them and times them again.
class Sample {
 public:
  struct Timing {
    model::vc4::Clocks clocks = 0;
    Bytes sdram_traffic;
  };

  static constexpr std::uint64_t most_groups = 8;
  static constexpr std::size_t most_steps = 1 << 14;  ///< Of each work-item.

  explicit Sample(std::uint32_t items) : scripts(items) {}

  /// False once the work-item's script is full.
  bool add(std::uint32_t item, const RecordedStep& step);
  /// Ends scripts that were cut short where no work-item is left waiting for another.
  void close();
  /// `qpus` must be idle.
  Timing replay(model::vc4::Qpus& qpus, StepRules rules) const;

  std::vector<Script> scripts;
  bool is_cut_short = false;
};

}  // namespace copysim::opencl
