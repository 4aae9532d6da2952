#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "cli/accuracy/observations.h"

namespace copysim::accuracy {
namespace {

using Group = std::vector<Measurement*>;

std::string figure_of(const Measurement& row) {
  return row.bytes() >= 1_MiB ? fmt::format("{:.1f} GB/s", (row.bytes() / row.time).gb_per_s)
                              : fmt::format("{:.1f} us", row.time.count() / 1000);
}

/// Like routes must give like times. Of two that differ the slower is at fault, since a fault
/// cannot speed a link up.
void compare_routes(Group& alike) {
  std::ranges::sort(alike, {}, &Measurement::time);
  const Measurement& middle = *alike[(alike.size() - 1) / 2];
  const double tolerance = middle.bytes() >= 16_MiB ? 1.15 : 1.5;
  for (Measurement* row : alike) {
    if (std::max(row->time / middle.time, middle.time / row->time) <= tolerance) continue;
    row->fault =
        fmt::format("{} gives {} at {} bytes, where {} gives {}", row->devices, figure_of(*row),
                    row->bytes().count(), middle.devices, figure_of(middle));
  }
}

/// A copy cannot take much longer than a larger one between the same devices.
void compare_sizes(Group& sweep) {
  std::ranges::sort(sweep, {}, &Measurement::bytes);
  for (std::size_t index = 0; index + 1 < sweep.size(); ++index) {
    Measurement& row = *sweep[index];
    const Measurement& next = *sweep[index + 1];
    // Within a GPU, the larger copy may go to a kernel and so be faster.
    if (row.path == "d2d" || next.bytes() == row.bytes() || row.time < 1.5 * next.time) continue;
    row.fault = fmt::format("{} takes {:.1f} us for {} bytes, but {:.1f} us for {}", row.devices,
                            row.time.count() / 1000, row.bytes().count(), next.time.count() / 1000,
                            next.bytes().count());
  }
}

}  // namespace

void mark_contradictions(std::vector<Measurement>& rows) {
  std::map<std::tuple<Setup, std::string, Experiment>, Group> routes;
  std::map<std::tuple<std::string, Operation, bool>, Group> sweeps;
  for (Measurement& row : rows) {
    if (row.devices.empty()) continue;
    const Experiment& copy = row.experiments.front();
    routes[{row.setup, row.path, copy}].push_back(&row);
    sweeps[{row.devices, copy.operation, copy.sdma}].push_back(&row);
  }
  for (auto& [key, alike] : routes) compare_routes(alike);
  for (auto& [key, sweep] : sweeps) {
    std::erase_if(sweep, [](const Measurement* row) { return !row->fault.empty(); });
    compare_sizes(sweep);
  }
}

}  // namespace copysim::accuracy
