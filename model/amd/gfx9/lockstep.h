#pragma once

#include <span>

#include "model/amd/gfx9/program.h"
#include "model/amd/gfx9/wave.h"

namespace copysim::model::gfx9 {

/// The waves of a new workgroup mostly do the same scalar work, and compute indices that carry on
/// from one wave to the next. This does such work once for all of them, for as long as that pays
/// and for at most `most_cycles`. Each wave is left as if it had come that far by itself.
void run_in_lockstep(Program& program, std::span<Wave> waves, u64 most_cycles);

}  // namespace copysim::model::gfx9
