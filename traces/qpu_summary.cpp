#include "traces/qpu_summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/readable.h"
#include "traces/text_table.h"

namespace copysim::traces {
namespace {

nlohmann::ordered_json qpu_json(const QpuUse& use) {
  return {{"dmas", use.dmas},
          {"moved_bytes", use.moved.count()},
          {"mutex_ns", use.mutex_wait.count()},
          {"dma_ns", use.dma_wait.count()},
          {"barrier_ns", use.barrier_wait.count()},
          {"instructions", use.instructions},
          {"mutex_acquisitions", use.mutex_acquisitions}};
}

/// Waits are shares of the time that the kernel's QPUs had.
TextRow kernel_row(const std::string& name, const QpuTotals& totals) {
  const QpuUse all = totals.all_qpus();
  const FractionalTime had = totals.busy * totals.qpus.size();
  const auto share = [&](Time wait) {
    return fmt::format("{:.0f}%", wait > Time::zero() ? 100 * wait / had : 0.0);
  };
  // The first release's traces have neither count.
  const auto count = [&](std::uint64_t value) {
    return all.instructions != 0 ? std::to_string(value) : "-";
  };
  const auto usual =
      std::ranges::max_element(totals.shapes, {}, [](const auto& each) { return each.second; });
  const std::string shape = usual == totals.shapes.end()
                                ? "-"
                                : fmt::format("{} x {} B", std::get<1>(usual->first),
                                              std::get<Bytes>(usual->first).count());
  return {name,
          readable(totals.busy),
          count(all.instructions),
          count(all.mutex_acquisitions),
          std::to_string(all.dmas),
          readable(all.moved),
          readable(totals.useful),
          shape,
          share(all.mutex_wait),
          share(all.dma_wait),
          share(all.barrier_wait)};
}

/// The lines with the most DMAs, in the source's order. A kernel's only line would repeat its row.
void add_line_rows(std::vector<TextRow>& rows, const QpuTotals& totals) {
  constexpr std::size_t most_lines = 5;
  if (totals.lines.size() < 2) return;
  using Entry = std::pair<QpuTotals::Place, QpuTotals::Line>;
  std::vector<Entry> lines(totals.lines.begin(), totals.lines.end());
  std::ranges::stable_sort(lines, std::greater{},
                           [](const Entry& each) { return each.second.dmas; });
  lines.resize(std::min(lines.size(), most_lines));
  std::ranges::sort(lines, {}, &Entry::first);
  for (const auto& [place, line] : lines) {
    const auto& [file, number] = place;
    rows.push_back({fmt::format("  {}{}", file.empty() ? "line " : file + ':', number), "", "",
                    std::to_string(line.mutex_acquisitions), std::to_string(line.dmas),
                    readable(line.moved)});
  }
}

}  // namespace

nlohmann::ordered_json qpu_kernel_json(const std::string& name, const QpuTotals& totals) {
  nlohmann::ordered_json kernel = {{"name", name},
                                   {"launches", totals.launches},
                                   {"groups", totals.groups},
                                   {"barriers", totals.barriers},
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
  kernel["lines"] = nlohmann::ordered_json::array();
  for (const auto& [place, line] : totals.lines) {
    kernel["lines"].push_back({{"file", place.first},
                               {"line", place.second},
                               {"dmas", line.dmas},
                               {"moved_bytes", line.moved.count()},
                               {"mutex_acquisitions", line.mutex_acquisitions}});
  }
  kernel["caveats"] = totals.caveats;
  return kernel;
}

std::string qpu_kernel_rows(const std::map<std::string, QpuTotals>& kernels) {
  if (kernels.empty()) return {};
  std::vector<TextRow> rows{{"kernel", "time", "instructions", "locks", "DMAs", "moved", "useful",
                             "usual DMA", "mutex", "DMA", "barrier"}};
  std::set<std::string> caveats;
  for (const auto& [name, totals] : kernels) {
    rows.push_back(kernel_row(name, totals));
    add_line_rows(rows, totals);
    caveats.insert(totals.caveats.begin(), totals.caveats.end());
  }
  std::string text = aligned(rows, 1);
  for (const std::string& caveat : caveats) text += fmt::format("no Pi can run this: {}\n", caveat);
  return text;
}

}  // namespace copysim::traces
