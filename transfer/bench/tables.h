#pragma once

#include "bench/measurement.h"
#include "bench/topology.h"

/// What the bench prints. Topology, matrices and sweeps are laid out as in rocm-bandwidth-test.
namespace copysim::bench {

void print_topology(const Topology& topology);
void print_matrices(const Topology& topology, const Measurements& rows);
void print_sweep(const Topology& topology, const Measurements& rows);
void print_costs(const Measurements& rows);
void print_engines(const Measurements& rows);

}  // namespace copysim::bench
