#include "vc4_shim/device/advisor.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/readable.h"
#include "vc4_shim/device/remedies.h"

namespace copysim::opencl {
namespace {

constexpr double least_share = 0.05;
constexpr Time least_gain = std::chrono::microseconds{10};

/// The launch's own steps, on its QPUs and before the SDRAM held them up.
Sample::Timing timing_of(const KernelRun& run) {
  Sample::Timing whole;
  for (const WorkItem& item : run.items) {
    whole.clocks = std::max(whole.clocks, item.qpu->clock);
    whole.sdram_traffic += item.qpu->use().sdram_traffic;
  }
  return whole;
}

/// How many times the sample's work at these sites the whole launch did.
double scale_of(const KernelRun& run, const std::set<const Site*>& sites) {
  std::uint64_t sampled = 0;
  for (const Script& script : run.sample.scripts) {
    for (const Step& step : script) sampled += sites.contains(step.site) ? work_of(step) : 0;
  }
  double whole = 0;
  for (const Site* site : sites) whole += static_cast<double>(run.use_of(*site).work);
  return sampled != 0 ? whole / static_cast<double>(sampled) : 0;
}

}  // namespace

std::optional<Sample::Timing> Advisor::replay(const Sample& sample, const StepRules& rules) {
  if (!m_qpus) m_qpus = std::make_unique<model::vc4::Qpus>(m_machine);
  try {
    return sample.replay(*m_qpus, rules);
  } catch (const model::DeviceError&) {
    m_stuck.push_back(std::move(m_qpus));
    return std::nullopt;
  }
}

std::vector<KernelFinding> Advisor::advise(const KernelRun& run, Time time) {
  Time& longest = m_longest[{run.code.serial, run.range.group_size}];
  if (time < least_gain || time < 2 * longest) return {};
  longest = time;

  std::vector<Remedy> remedies;
  add_group_remedies(run, remedies);
  add_tile_remedies(run, remedies);
  add_store_remedies(run, remedies);
  if (remedies.empty()) return {};

  const auto span = [&](const Sample::Timing& timing) -> FractionalTime {
    return m_qpus->time_of(timing.clocks);
  };
  const Sample::Timing whole = timing_of(run);
  const std::optional<Sample::Timing> before = replay(run.sample, run.rules);
  if (!before) return {};
  const Bandwidth sdram = m_machine.gpu.memory.peak * m_machine.gpu.memory.efficiency;

  std::vector<KernelFinding> advice;
  for (const Remedy& remedy : remedies) {
    Sample changed = run.sample;
    remedy.rewrite(changed.scripts);
    const std::optional<Sample::Timing> after = replay(changed, run.rules);
    if (!after) continue;
    const double scale =
        run.sample.is_cut_short ? span(whole) / span(*before) : scale_of(run, remedy.sites);
    const auto scaled = [&](auto quantity) {
      return quantity(whole) - scale * (quantity(*before) - quantity(*after));
    };
    const FractionalTime left = std::max(
        {FractionalTime::zero(), scaled(span),
         scaled([&](const Sample::Timing& timing) { return timing.sdram_traffic / sdram; })});
    const auto gain = std::chrono::duration_cast<Time>(time - m_machine.vc4.launch - left);
    if (gain < least_gain || gain < least_share * time) continue;

    KernelFinding& finding = advice.emplace_back(KernelFinding{
        .rule = remedy.rule,
        .text = fmt::format("{}; {} would save about {} of the launch's {}", remedy.waste,
                            remedy.change, readable(gain), readable(time)),
        .subject = remedy.waste});
    for (const Site* site : remedy.sites) finding.lines.insert(site->line);
  }
  return advice;
}

}  // namespace copysim::opencl
