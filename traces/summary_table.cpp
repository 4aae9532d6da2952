#include <fmt/core.h>

#include <algorithm>

#include "common/readable.h"
#include "traces/qpu_summary.h"
#include "traces/summary.h"

namespace copysim::traces {
namespace {

std::string row(const auto&... cells) {
  return fmt::format("{:<10}{:<7} {:>7}{:>12}{:>12}{:>12}{:>12}{:>12}{:>9}\n", cells...);
}

std::string transfer_rows(const Summary& summary) {
  if (summary.transfers.empty()) return "No copies.\n";
  std::string rows =
      row("direction", "engine", "count", "bytes", "time", "host", "queued", "wire", "GB/s");
  for (const auto& [key, totals] : summary.transfers) {
    const std::string rate = totals.busy > Time::zero()
                                 ? fmt::format("{:.2f}", (totals.bytes / totals.busy).gb_per_s)
                                 : "-";
    rows += row(name_of(key.first), name_of(key.second), totals.count, readable(totals.bytes),
                readable(totals.host + totals.queued + totals.busy), readable(totals.host),
                readable(totals.queued), readable(totals.busy), rate);
  }
  return rows;
}

std::string shortfall_rows(const Summary& summary) {
  std::string rows;
  for (const std::string& reason : summary.incomplete_because) {
    rows += fmt::format("incomplete: {}\n", reason);
  }
  return rows;
}

}  // namespace

std::string to_table(const Summary& summary) {
  if (summary.processes == 0) return "copysim: no process opened a GPU\n" + shortfall_rows(summary);

  std::string text = summary.runtime == "device"
                         ? fmt::format("copysim: {} measured", readable(summary.simulated))
                         : fmt::format("copysim: {} simulated on {}", readable(summary.simulated),
                                       summary.machine);
  if (summary.processes > 1) text += fmt::format(", over {} processes", summary.processes);
  text += '\n' + transfer_rows(summary);
  if (summary.pinning.count != 0) {
    text += fmt::format("pinning: {} locks of {} in all, {}\n", summary.pinning.count,
                        readable(summary.pinning.bytes), readable(summary.pinning.host));
  }
  text += qpu_kernel_rows(summary.qpu_kernels);
  if (summary.kernels.count != 0 && summary.qpu_kernels.empty()) {
    text += fmt::format("other kernels: {}, {}\n", summary.kernels.count,
                        readable(summary.kernels.busy));
  }
  if (summary.timing_only) text += "timing only: DMA moved no bytes, so the data is not valid\n";
  for (const std::string& reason : summary.unrepeatable_because) {
    text += fmt::format("not repeatable: {}\n", reason);
  }
  for (const auto& finding : summary.findings) {
    text += fmt::format("{}: {}\n", name_of(finding.kind), finding.message);
  }
  return text + shortfall_rows(summary);
}

}  // namespace copysim::traces
