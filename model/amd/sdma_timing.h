#pragma once

#include <algorithm>

#include "model/amd/box.h"
#include "model/fabric/load.h"

namespace copysim::model {

/// What a copy by one of `gpu`'s DMA engines asks of the machine.
inline Load sdma_copy_load(const machine::Sdma& engine, const machine::Topology& topology,
                           NodeId gpu, NodeId from, NodeId to, const Box& box) {
  const Bandwidth fastest =
      std::min(engine.ceiling, engine.outstanding / topology.round_trip(gpu, from));
  return {.initiator = gpu,
          .streams = {{from, Access::read, box.volume(), box.width},
                      {to, Access::write, box.volume(), box.width}},
          .at_least = std::max<FractionalTime>(box.volume() / fastest, engine.row * box.rows())};
}

}  // namespace copysim::model
