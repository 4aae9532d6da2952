#include <fmt/core.h>

#include <algorithm>

#include "traces/readable.h"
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

/// Waits are shares of the time that the kernel's QPUs had.
std::string qpu_kernel_rows(const Summary& summary) {
  if (summary.qpu_kernels.empty()) return {};
  std::size_t width = std::string_view{"kernel"}.size();
  for (const auto& [name, totals] : summary.qpu_kernels) width = std::max(width, name.size());
  const auto line = [&](std::string_view name, const auto&... cells) {
    return fmt::format("{:<{}}", name, width) +
           fmt::format("{:>12}{:>11}{:>12}{:>12}{:>12}{:>7}{:>6}{:>9}\n", cells...);
  };

  std::string rows =
      line("kernel", "time", "DMAs", "usual DMA", "useful", "moved", "mutex", "DMA", "barrier");
  for (const auto& [name, totals] : summary.qpu_kernels) {
    const QpuUse all = totals.all_qpus();
    const FractionalTime had = totals.busy * totals.qpus.size();
    const auto share = [&](Time wait) {
      return fmt::format("{:.0f}%", wait > Time::zero() ? 100 * wait / had : 0.0);
    };
    const auto usual =
        std::ranges::max_element(totals.shapes, {}, [](const auto& each) { return each.second; });
    const std::string shape = usual == totals.shapes.end()
                                  ? "-"
                                  : fmt::format("{} x {} B", std::get<1>(usual->first),
                                                std::get<Bytes>(usual->first).count());
    rows += line(name, readable(totals.busy), all.dmas, shape, readable(totals.useful),
                 readable(all.moved), share(all.mutex_wait), share(all.dma_wait),
                 share(all.barrier_wait));
  }
  return rows;
}

}  // namespace

std::string to_table(const Summary& summary) {
  if (summary.processes == 0) return "copysim: no process opened a GPU\n";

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
  text += qpu_kernel_rows(summary);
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
  return text;
}

}  // namespace copysim::traces
