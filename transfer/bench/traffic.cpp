#include "bench/traffic.h"

#include <thread>

namespace copysim::bench {
namespace {

using transfer::Dma;

/// Holds copies back while it lives, and lets them go even if a submission throws.
class Hold {
 public:
  explicit Hold(hsa_signal_t gate) : m_gate(gate) { hsa_signal_store_relaxed(gate, 1); }
  ~Hold() { hsa_signal_store_screlease(m_gate, 0); }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;

 private:
  hsa_signal_t m_gate;
};

Duration time_one_way(const Rig& rig, const transfer::DmaCopy& copy) {
  Dma dma;
  dma.run(copy);
  const auto [start, end] = timestamps(dma);
  return rig.between(start, end);
}

/// The time in which either copy ran. They are released together.
Duration time_both_ways(const Rig& rig, const transfer::DmaCopy& there,
                        const transfer::DmaCopy& back) {
  const transfer::Signal gate;
  Dma first;
  Dma second;
  {
    const Hold hold(gate.handle());
    first.submit(there, gate.handle());
    second.submit(back, gate.handle());
    // Otherwise the second engine would still be waking up when the first starts.
    std::this_thread::sleep_for(std::chrono::microseconds{20});
  }
  first.wait();
  second.wait();
  const auto a = timestamps(first);
  const auto b = timestamps(second);
  const Duration gap = rig.between(std::min(a.end, b.end), std::max(a.start, b.start));
  return rig.between(std::min(a.start, b.start), std::max(a.end, b.end)) -
         std::max(gap, Duration{});
}

/// One way for each pair that `wanted` accepts, then both ways, once for a pair and its reverse.
template <class Wanted>
std::vector<Route> routes_where(const Topology& topology, const Options& options, Wanted wanted) {
  const auto is_measured = [&](const Device& from, const Device& to) {
    const std::vector<Hop>& hops = topology.link(from.index, to.index).hops;
    const auto has_type = [&](const Hop& hop) { return hop.type == options.link; };
    return wanted(from, to) && topology.can_copy(from, to) &&
           (!options.link || (!hops.empty() && std::ranges::all_of(hops, has_type)));
  };
  std::vector<Route> routes;
  for (const bool both_ways : {false, true}) {
    if (!options.wants(both_ways ? "copy_both_ways" : "copy")) continue;
    for (const Device& from : topology.devices()) {
      for (const Device& to : topology.devices()) {
        const bool repeats = both_ways && to.index <= from.index && is_measured(to, from);
        if (is_measured(from, to) && !repeats) routes.push_back({&from, &to, both_ways});
      }
    }
  }
  if (routes.empty() && (options.wants("copy") || options.wants("copy_both_ways"))) {
    throw std::invalid_argument(
        "no GPU can copy between the devices chosen" +
        (options.link ? " over a link of type " + name_of(*options.link) : ""));
  }
  return routes;
}

}  // namespace

std::vector<Route> matrix_routes(const Topology& topology, const Options& options) {
  return routes_where(topology, options, [](const Device&, const Device&) { return true; });
}

std::vector<Route> sweep_routes(const Topology& topology, const Options& options) {
  if (options.sources.empty() && options.destinations.empty()) {
    const Device& gpu = topology.gpu(options.gpu);
    const Device& cpu = topology.nearest_cpu(gpu);
    return routes_where(topology, options, [&](const Device& from, const Device& to) {
      return &from == &gpu ? &to == &cpu || &to == topology.next_gpu(gpu)
                           : &from == &cpu && &to == &gpu;
    });
  }
  for (const auto* list : {&options.sources, &options.destinations}) {
    for (const DeviceIndex index : *list) static_cast<void>(topology.device(index));
  }
  const auto lists = [](const std::vector<DeviceIndex>& list, const Device& device) {
    return list.empty() || std::ranges::count(list, device.index) != 0;
  };
  return routes_where(topology, options, [&](const Device& from, const Device& to) {
    return lists(options.sources, from) && lists(options.destinations, to);
  });
}

Measurements measure_traffic(Rig& rig, const Route& route, std::span<const std::size_t> sizes) {
  const Device& from = *route.from;
  const Device& to = *route.to;
  const auto on = [&](const Device& owner, const Device& user) {
    return rig.allocate(owner, sizes.back(), user);
  };
  const Buffer source = on(from, to);
  const Buffer destination = on(to, from);
  const Buffer reverse_source = route.both_ways ? on(to, from) : Buffer{};
  const Buffer reverse_destination = route.both_ways ? on(from, to) : Buffer{};
  std::vector<Flow> flows{{source, destination}};
  if (route.both_ways) flows.push_back({reverse_source, reverse_destination});

  Measurements rows;
  for (const std::size_t size : sizes) {
    const Measurement row{.operation = route.both_ways ? "copy_both_ways" : "copy",
                          .source = from.index,
                          .destination = to.index,
                          .bytes = size,
                          .copies = flows.size(),
                          .timer = Timer::device};
    rows.push_back(rig.measure(row, flows, [&] {
      return route.both_ways ? time_both_ways(rig, flows[0].dma(size), flows[1].dma(size))
                             : time_one_way(rig, flows[0].dma(size));
    }));
  }
  return rows;
}

}  // namespace copysim::bench
