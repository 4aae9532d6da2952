#include "traces/summary.h"

#include <algorithm>
#include <utility>

#include "traces/calls.h"

namespace copysim::traces {
namespace {

Time latest_time(const auto& record) {
  if constexpr (requires { record.end; }) {
    return record.end;
  } else if constexpr (requires { record.at; }) {
    return record.at;
  } else {
    return Time::zero();
  }
}

void accumulate(Totals& totals, const Operation& operation) {
  ++totals.count;
  totals.bytes += operation.bytes;
  totals.host += operation.submitted - operation.called;
  totals.queued += operation.start - operation.submitted;
  totals.busy += operation.end - operation.start;
}

}  // namespace

bool Summary::failed() const {
  return std::ranges::any_of(
      findings, [](const Finding& finding) { return finding.kind != FindingKind::advice; });
}

void SummaryBuilder::add(const Event& event) {
  std::visit(
      [this](const auto& record) {
        add_record(record);
        m_summary.simulated =
            std::max(m_summary.simulated, m_earlier_processes + latest_time(record));
      },
      event);
  m_completion.add(event);
}

Summary SummaryBuilder::summary() const {
  Summary summary = m_summary;
  summary.copy_time = m_other_copy_time + m_copying.total();
  summary.incomplete_because = m_completion.shortfalls();
  return summary;
}

void SummaryBuilder::add_record(const Header& header) {
  m_summary.machine = header.machine;
  m_summary.machine_toml = header.machine_toml;
  m_summary.records_ends = header.records_ends.value_or(false);
  m_summary.runtime = header.runtime;
  m_summary.model = header.model;
  m_summary.timing_only = header.timing_only.value_or(false);
}

void SummaryBuilder::add_record(const Process& /*process*/) {
  ++m_summary.processes;
  m_earlier_processes = m_summary.simulated;
  m_other_copy_time += std::exchange(m_copying, {}).total();
}

void SummaryBuilder::add_record(const Library& library) {
  m_summary.releases[std::string{library.name}].emplace(library.release);
}

void SummaryBuilder::add_record(const Operation& operation) {
  if (operation.direction) {
    const Engine engine = operation.engine.value_or(Engine::unknown);
    accumulate(m_summary.transfers[{*operation.direction, engine}], operation);
    m_copying.add(operation.called, operation.submitted);
    m_copying.add(operation.start, operation.end);
  } else if (operation.work == Work::compute) {
    accumulate(m_summary.kernels, operation);
  }
}

void SummaryBuilder::add_record(const Call& call) {
  if (!locks(call) && !unlocks(call)) return;
  m_summary.pinning.host += call.end - call.start;
  m_copying.add(call.start, call.end);
  if (locks(call)) {
    ++m_summary.pinning.count;
    m_summary.pinning.bytes += call.bytes.value_or(Bytes{});
  }
}

void SummaryBuilder::add_record(const QpuProfile& profile) {
  m_summary.qpu_kernels[std::string{profile.kernel}].add(profile);
  if (profile.shapes.empty()) return;
  Totals& totals = m_summary.transfers[{Direction::d2d, Engine::vpm_dma}];
  totals.busy += profile.dma_busy;
  m_other_copy_time += profile.dma_busy;
  for (const QpuUse& qpu : profile.qpus) {
    totals.count += qpu.dmas;
    totals.bytes += qpu.moved;
  }
}

void SummaryBuilder::add_record(const Finding& finding) {
  m_summary.findings.push_back({finding.kind, std::string{finding.message}});
}

void SummaryBuilder::add_record(const Unrepeatable& notice) {
  auto& reasons = m_summary.unrepeatable_because;
  if (std::ranges::count(reasons, notice.reason) == 0) reasons.emplace_back(notice.reason);
}

}  // namespace copysim::traces
