#pragma once

#include "model/amd/gfx9/opcodes.h"

namespace copysim::model::gfx9 {

/// Fits the operands and modifiers of a vector instruction, as the assembly lists them, to its lane
/// function, and chooses how it is executed. False if they do not fit.
bool bind_vector_instruction(Instruction& instruction, Simd simd);

}  // namespace copysim::model::gfx9
