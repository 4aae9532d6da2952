#pragma once

#include <algorithm>

#include "model/machine/topology.h"
#include "traces/events.h"

namespace copysim::model {

/// Adds the links that carry the data of one access to the operation's.
inline void add_links(traces::Operation& operation, const machine::Topology& topology,
                      machine::NodeId initiator, machine::NodeId owner, traces::Access access) {
  for (const std::size_t wire :
       topology.data_route(initiator, owner, access == traces::Access::read).wires) {
    const std::string_view name = topology.wires()[wire].name;
    if (std::ranges::count(operation.links, name) == 0) operation.links.push_back(name);
  }
}

}  // namespace copysim::model
