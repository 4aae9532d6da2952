#pragma once

#include <optional>
#include <string_view>

#include "model/amd/gfx9/instruction.h"

/// The words that follow a mnemonic in LLVM's assembly.
namespace copysim::model::gfx9 {

/// Takes a prefix and a suffix off `text`, if it has both.
bool strip(std::string_view& text, std::string_view prefix, std::string_view suffix = "");

std::optional<Operand> parse_operand(std::string_view text);

/// False if it is none that the interpreter has. The operands must still be in assembly order.
bool apply_modifier(std::string_view text, Instruction& instruction);

}  // namespace copysim::model::gfx9
