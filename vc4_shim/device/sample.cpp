#include "vc4_shim/device/sample.h"

#include <algorithm>

namespace copysim::opencl {

bool Sample::add(std::uint32_t item, const RecordedStep& step) {
  Script& script = scripts[item];
  script.push_back(step);
  if (script.size() < most_steps) return true;
  is_cut_short = true;
  return false;
}

void Sample::close() {
  std::ptrdiff_t barriers = most_steps;
  for (const Script& script : scripts) {
    barriers = std::min(barriers, std::ranges::count(script, StepKind::barrier, &Step::kind));
  }
  for (Script& script : scripts) {
    std::ptrdiff_t passed = 0;
    const auto is_unmatched = [&](const Step& step) {
      return step.kind == StepKind::barrier && ++passed > barriers;
    };
    script.erase(std::ranges::find_if(script, is_unmatched), script.end());
  }
}

Sample::Timing Sample::replay(model::vc4::Qpus& qpus, StepRules rules) const {
  rules.group_size = scripts.size();
  qpus.start({.qpus = rules.group_size,
              .program =
                  [&](model::vc4::Qpu& qpu) {
                    for (const RecordedStep& step : scripts[qpu.index()]) {
                      qpu.stall(step.lead);
                      perform(qpu, step, rules);
                    }
                    if (qpu.holds_mutex()) qpu.unlock_mutex();
                  },
              .describe_hang = [] { return "the steps of a launch cannot be timed again"; }});
  const model::vc4::Qpus::Slice all = qpus.run_until(~model::vc4::Clocks{0});
  return {all.end, all.read + all.written};
}

}  // namespace copysim::opencl
