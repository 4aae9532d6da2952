#include "vc4_shim/icd/findings.h"

#include <fmt/format.h>

#include <algorithm>

namespace copysim::opencl {
namespace {

/// "line 7", "lines 7, 9".
std::string describe(const std::set<SourceLine>& lines) {
  const bool are_plain = lines.size() > 1 && std::ranges::all_of(lines, [](const SourceLine& line) {
                           return line.file.empty() && line.number != 0;
                         });
  std::vector<std::string> parts;
  parts.reserve(lines.size());
  for (const SourceLine& line : lines) {
    parts.push_back(are_plain ? std::to_string(line.number) : line.text());
  }
  return fmt::format("{}{}", are_plain ? "lines " : "", fmt::join(parts, ", "));
}

}  // namespace

Findings::Findings(const machine::Machine& machine, events::EventStream& events)
    : m_events(events), m_advisor(machine) {}

void Findings::review(KernelRun& run, const events::QpuProfile& profile) {
  if (m_options.disabled) return;
  for (const KernelFinding& hazard : run.hazards) report(hazard, profile);
  run.sample.close();
  for (const KernelFinding& advice : m_advisor.advise(run, profile.end - profile.start)) {
    report(advice, profile);
  }
}

void Findings::report(const KernelFinding& finding, const events::QpuProfile& profile) {
  std::vector<std::string> names{std::string{profile.kernel}};
  for (const SourceLine& line : finding.lines) {
    const std::string_view within = line.file.empty() ? profile.kernel : line.file;
    names.push_back(fmt::format("{}:{}", within, line.number));
    names.push_back(fmt::format("line {}", line.number));
  }
  if (m_suppressions.hides(finding.rule, names)) return;

  const std::string place = fmt::format("kernel '{}', {}", profile.kernel, describe(finding.lines));
  const std::string_view rule = name_of(finding.rule);
  if (!m_reported.insert(fmt::format("{} {} {}", place, rule, finding.subject)).second) return;
  const std::string message = fmt::format("{}: {} [{}]", place, finding.text, rule);
  m_events.notify(events::Finding{
      .kind = is_advice(finding.rule) ? events::FindingKind::advice : events::FindingKind::hazard,
      .at = profile.end,
      .message = message});
}

}  // namespace copysim::opencl
