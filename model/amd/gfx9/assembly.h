#pragma once

#include <optional>
#include <string_view>

#include "model/amd/gfx9/instruction.h"

namespace copysim::model::gfx9 {

/// Reads one line of LLVM's assembly. Gives nothing if the interpreter lacks its opcode, or any of
/// its operands or modifiers.
std::optional<Instruction> parse_instruction(std::string_view text);

}  // namespace copysim::model::gfx9
