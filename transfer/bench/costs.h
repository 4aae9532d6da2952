#pragma once

#include "bench/rig.h"

namespace copysim::bench {

/// Times the parts that copies are made of, which a machine file has to describe.
Measurements measure_costs(Rig& rig);

}  // namespace copysim::bench
