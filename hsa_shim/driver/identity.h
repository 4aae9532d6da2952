#pragma once

#include <algorithm>
#include <cerrno>

#include "model/machine/topology.h"

namespace copysim::driver {

using machine::NodeId;

/// Carries an errno value from wherever an ioctl fails.
struct Refusal {
  int error;
};

inline void require(bool condition, int otherwise = EINVAL) {
  if (!condition) throw Refusal{otherwise};
}

/// The driver's own number for a GPU. Zero stands for a CPU.
inline std::uint32_t gpu_id(NodeId gpu) { return 1000 + index_of(gpu); }

inline NodeId gpu_with_id(const machine::Topology& topology, std::uint32_t id) {
  const auto found = std::ranges::find(topology.gpus(), id, gpu_id);
  require(found != topology.gpus().end());
  return *found;
}

}  // namespace copysim::driver
