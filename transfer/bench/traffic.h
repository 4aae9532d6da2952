#pragma once

#include "bench/rig.h"

/// Copies between HSA's own buffers, timed by the engines' timestamps.
namespace copysim::bench {

struct Route {
  const Device* from;
  const Device* to;
  bool both_ways;
};

/// Every route that the machine has, or those of the link type asked for.
std::vector<Route> matrix_routes(const Topology& topology, const Options& options);

/// The routes asked for, or else one GPU's with its host and its neighbour. Throws
/// std::invalid_argument if there are none.
std::vector<Route> sweep_routes(const Topology& topology, const Options& options);

/// `sizes` must ascend.
Measurements measure_traffic(Rig& rig, const Route& route, std::span<const std::size_t> sizes);

}  // namespace copysim::bench
