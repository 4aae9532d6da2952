#include "cli/report/drawings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/check/formats.h"
#include "common/readable.h"
#include "model/machine/topology.h"

namespace copysim::report {
namespace {

using check::escape_markup;
using machine::NodeId;

constexpr std::string_view unit_colour = "#2563c9";
constexpr std::string_view link_colour = "#1d9a6c";

std::string label(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.0f}" y="{:.0f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     escape_markup(text));
}

struct Spot {
  double x = 0;
  double y = 0;
};

/// CPUs above switches above GPUs.
std::map<NodeId, Spot> lay_out(const machine::Topology& topology, double width) {
  std::array<std::vector<NodeId>, 3> rows;
  for (const NodeId node : topology.nodes()) rows.at(topology.is_gpu(node) ? 2 : 0).push_back(node);
  for (const machine::Wire& wire : topology.wires()) {
    const bool is_switch = index_of(wire.from) >= topology.nodes().size();
    if (is_switch && std::ranges::count(rows[1], wire.from) == 0) rows[1].push_back(wire.from);
  }
  std::map<NodeId, Spot> spots;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t place = 0; place < rows[row].size(); ++place) {
      spots[rows[row][place]] = {width * (place + 0.5) / rows[row].size(), 20 + 65.0 * row};
    }
  }
  return spots;
}

}  // namespace

std::string draw_usage(const Usage& usage, Time length) {
  constexpr double left = 170;
  constexpr double bucket = 2.2;
  constexpr double right = left + bucket * Track::buckets;
  constexpr double pitch = 20;
  std::string body;
  double y = 0;
  for (const auto& [tracks, colour] :
       {std::pair{&usage.units, unit_colour}, {&usage.links, link_colour}}) {
    for (const auto& [name, track] : *tracks) {
      const double percent =
          100 * (track.busy / std::max(FractionalTime{length}, FractionalTime{1}));
      body += label(left - 8, y + 13, "end", name);
      body += label(right + 8, y + 13, "start",
                    fmt::format("{:.0f}%, {}", percent, readable(track.busy)));
      body += fmt::format(R"(<rect x="{}" y="{}" width="{:.0f}" height="16" fill="#eef1f6"/>)",
                          left, y, right - left);
      const auto shade = [&shares = track.shares](std::size_t at) {
        return shares.at(at) > 0 ? std::ceil(std::min(shares.at(at), 1.0F) * 4 - 0.01) / 5 + 0.2
                                 : 0;
      };
      for (std::size_t first = 0, last = 1; first < Track::buckets; first = last++) {
        while (last < Track::buckets && shade(last) == shade(first)) ++last;
        if (shade(first) == 0) continue;
        body += fmt::format(
            R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="16" fill="{}" opacity="{:.1f}"/>)",
            left + bucket * first, y, bucket * (last - first), colour, shade(first));
      }
      y += pitch;
    }
  }
  for (int quarter = 0; quarter <= 4; ++quarter) {
    body += label(left + (right - left) * quarter / 4, y + 12, "middle",
                  readable(length * quarter / 4));
  }
  return fmt::format(R"(<svg viewBox="0 0 1180 {}">{}</svg>)", y + pitch, body);
}

std::string draw_topology(const machine::Machine& machine, const Usage& usage) {
  const machine::Topology topology(machine);
  const double width = std::max(560.0, 70.0 * topology.gpus().size());
  const std::map<NodeId, Spot> spots = lay_out(topology, width);
  const std::vector<machine::Wire>& wires = topology.wires();

  std::string body;
  for (const machine::Wire& wire : wires) {
    if (wire.from > wire.to) continue;
    const auto [from, to] = std::pair{spots.at(wire.from), spots.at(wire.to)};
    const bool is_used =
        usage.links.contains(wire.name) || usage.links.contains(wires[wire.reverse].name);
    const bool joins_gpus = from.y == to.y && topology.is_gpu(wire.from);
    const Spot bend{(from.x + to.x) / 2,
                    (from.y + to.y) / 2 + (joins_gpus ? 50 + 130 * (to.x - from.x) / width : 0)};
    const std::string rate = fmt::format("{:.1f} GB/s", wire.capacity.gb_per_s);
    body += fmt::format(
        R"(<path d="M{:.0f} {:.0f}Q{:.0f} {:.0f} {:.0f} {:.0f}" fill="none" stroke="{}" stroke-width="{}"><title>{}, {} each way</title></path>)",
        from.x, from.y, bend.x, bend.y, to.x, to.y, is_used ? link_colour : "#c3cad6",
        is_used ? 4 : 2, escape_markup(wire.name), rate);
    if (wires.size() <= 12)
      body += label(bend.x + 14, (bend.y + (from.y + to.y) / 2) / 2 + 4, "start", rate);
  }
  for (const auto& [node, spot] : spots) {
    body += fmt::format(
        R"(<rect x="{:.0f}" y="{:.0f}" width="56" height="28" rx="6" fill="white" stroke="#586477"/>)",
        spot.x - 28, spot.y - 14);
    body += label(spot.x, spot.y + 4, "middle", topology.name(node));
  }
  return fmt::format(R"(<svg viewBox="0 0 {} {}">{}</svg>)", width,
                     machine.xgmi.links.empty() ? 175 : 245, body);
}

}  // namespace copysim::report
