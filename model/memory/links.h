#pragma once

#include <algorithm>

#include "events/records.h"
#include "model/machine/topology.h"

namespace copysim::model {

/// Adds the links that carry the data of one access to the operation's.
inline void add_links(events::Operation& operation, const machine::Topology& topology,
                      machine::NodeId initiator, machine::NodeId owner, events::Access access) {
  for (const std::size_t wire :
       topology.data_route(initiator, owner, access == events::Access::read).wires) {
    const std::string_view name = topology.wires()[wire].name;
    if (std::ranges::count(operation.links, name) == 0) operation.links.push_back(name);
  }
}

}  // namespace copysim::model
