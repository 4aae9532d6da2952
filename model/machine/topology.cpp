#include "model/machine/topology.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <optional>
#include <set>

namespace copysim::machine {
namespace {

constexpr double bits_per_byte = 8;

/// Breadth first, over the wires that `usable` accepts.
std::optional<Route> shortest_route(const std::vector<Wire>& wires, NodeId from, NodeId to,
                                    const std::function<bool(const Wire&)>& usable) {
  std::set<NodeId> seen{from};
  std::deque<std::pair<NodeId, Route>> frontier{{from, {}}};
  for (; !frontier.empty(); frontier.pop_front()) {
    const auto [node, route] = frontier.front();
    if (node == to) return route;
    for (std::size_t index = 0; index < wires.size(); ++index) {
      const Wire& wire = wires[index];
      if (wire.from != node || !usable(wire) || !seen.insert(wire.to).second) continue;
      Route longer = route;
      longer.wires.push_back(index);
      longer.latency += wire.protocol.latency;
      frontier.emplace_back(wire.to, std::move(longer));
    }
  }
  return std::nullopt;
}

}  // namespace

Bandwidth pcie_line_rate(std::uint32_t generation, std::uint32_t lanes) {
  constexpr std::array gigatransfers{2.5, 5.0, 8.0, 16.0, 32.0};
  const double coding = generation <= 2 ? 8.0 / 10 : 128.0 / 130;
  return {gigatransfers.at(generation - 1) * coding * lanes / bits_per_byte};
}

Topology::Topology(const Machine& machine) : m_machine(machine) {
  m_nodes.push_back(first_cpu);
  m_names.emplace_back("cpu0");
  for (std::uint32_t index = 0; index < machine.gpu.count; ++index) {
    m_gpus.push_back(m_nodes.emplace_back(NodeId{index + 1}));
    m_names.push_back(fmt::format("gpu{}", index));
  }

  const HostLink& pcie = machine.host_link;
  for (const NodeId gpu : m_gpus) {
    join(LinkKind::pcie, first_cpu, gpu, pcie_line_rate(pcie.generation, pcie.lanes),
         pcie.protocol);
  }
  const Xgmi& xgmi = machine.xgmi;
  const Bandwidth one_link{xgmi.gigatransfers * xgmi.lanes / bits_per_byte};
  for (const XgmiBundle& bundle : xgmi.links) {
    join(LinkKind::xgmi, m_gpus[bundle.first], m_gpus[bundle.second], one_link * bundle.width,
         xgmi.protocol);
  }

  for (const NodeId from : m_nodes) {
    std::vector<Route>& routes = m_routes.emplace_back();
    for (const NodeId to : m_nodes) routes.push_back(find_route(from, to));
  }
}

void Topology::join(LinkKind kind, NodeId first, NodeId second, Bandwidth line_rate,
                    const Protocol& protocol) {
  const auto add = [&](NodeId from, NodeId to, std::size_t reverse) {
    const std::string_view label = kind == LinkKind::pcie ? "pcie" : "xgmi";
    m_wires.push_back({.name = fmt::format("{} {}->{}", label, name(from), name(to)),
                       .kind = kind,
                       .from = from,
                       .to = to,
                       .capacity = line_rate * protocol.utilisation,
                       .protocol = protocol,
                       .reverse = reverse});
  };
  const std::size_t index = m_wires.size();
  add(first, second, index + 1);
  add(second, first, index);
}

/// Within a hive, traffic takes the widest route, and the shortest of equally wide ones.
Route Topology::find_route(NodeId from, NodeId to) const {
  std::set<Bandwidth, std::greater<>> widths;
  for (const Wire& wire : m_wires) {
    if (wire.kind == LinkKind::xgmi) widths.insert(wire.capacity);
  }
  for (const Bandwidth width : widths) {
    const auto wide_enough = [&](const Wire& wire) {
      return wire.kind == LinkKind::xgmi && wire.capacity >= width;
    };
    if (auto route = shortest_route(m_wires, from, to, wide_enough)) return *route;
  }
  const auto is_pcie = [](const Wire& wire) { return wire.kind == LinkKind::pcie; };
  return shortest_route(m_wires, from, to, is_pcie).value_or(Route{});
}

bool Topology::same_hive(NodeId first, NodeId second) const {
  const std::vector<std::size_t>& path = route(first, second).wires;
  return !path.empty() && m_wires[path.front()].kind == LinkKind::xgmi;
}

bool Topology::is_in_hive(NodeId node) const {
  return std::ranges::any_of(m_gpus, [&](NodeId other) { return same_hive(node, other); });
}

bool Topology::can_reach(NodeId agent, NodeId owner) const {
  if (agent == owner || !is_gpu(owner) || same_hive(agent, owner)) return true;
  return m_machine.gpu.large_bar && (!is_gpu(agent) || m_machine.gpu.peer_access);
}

}  // namespace copysim::machine
