#include "traces/qpu_summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "traces/readable.h"

namespace copysim::traces {
namespace {

nlohmann::ordered_json qpu_json(const QpuUse& use) {
  return {{"dmas", use.dmas},
          {"moved_bytes", use.moved.count()},
          {"mutex_ns", use.mutex_wait.count()},
          {"dma_ns", use.dma_wait.count()},
          {"barrier_ns", use.barrier_wait.count()}};
}

}  // namespace

nlohmann::ordered_json qpu_kernel_json(const std::string& name, const QpuTotals& totals) {
  nlohmann::ordered_json kernel = {{"name", name},
                                   {"launches", totals.launches},
                                   {"busy_ns", totals.busy.count()},
                                   {"useful_bytes", totals.useful.count()},
                                   {"tmu_bytes", totals.tmu_bytes.count()}};
  kernel.update(qpu_json(totals.all_qpus()));
  kernel["shapes"] = nlohmann::ordered_json::array();
  for (const auto& [shape, count] : totals.shapes) {
    const auto& [access, rows, row_bytes] = shape;
    kernel["shapes"].push_back({{"access", name_of(access)},
                                {"rows", rows},
                                {"row_bytes", row_bytes.count()},
                                {"count", count}});
  }
  for (const QpuUse& qpu : totals.qpus) kernel["qpus"].push_back(qpu_json(qpu));
  return kernel;
}

/// Waits are shares of the time that the kernel's QPUs had.
std::string qpu_kernel_rows(const std::map<std::string, QpuTotals>& kernels) {
  if (kernels.empty()) return {};
  std::size_t width = std::string_view{"kernel"}.size();
  for (const auto& [name, totals] : kernels) width = std::max(width, name.size());
  const auto line = [&](std::string_view name, const auto&... cells) {
    return fmt::format("{:<{}}", name, width) +
           fmt::format("{:>12}{:>11}{:>12}{:>12}{:>12}{:>7}{:>6}{:>9}\n", cells...);
  };

  std::string rows =
      line("kernel", "time", "DMAs", "usual DMA", "useful", "moved", "mutex", "DMA", "barrier");
  for (const auto& [name, totals] : kernels) {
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

}  // namespace copysim::traces
