#pragma once

#include "bench/rig.h"

/// Copies of pageable memory through a copy engine, timed by the host's clock.
namespace copysim::bench {

/// Throws std::invalid_argument if the machine lacks something that was asked for by name.
std::vector<EngineCase> engine_cases(const Topology& topology, const Options& options);

Measurements measure_engines(Rig& rig, std::span<const EngineCase> cases);

}  // namespace copysim::bench
