#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/machine/machine.h"

namespace copysim::machine {

inline constexpr std::string_view default_preset = "mi50";

std::vector<std::string> preset_names();

/// Loads a preset or a TOML file, then applies overrides of the form KEY=VALUE.
/// Throws InputError, naming the machine, key or value that is wrong.
Machine load_machine(std::string_view preset_or_file, std::span<const std::string> overrides = {});

/// A complete machine file, with each value's meaning and provenance.
std::string to_toml(Machine machine);

}  // namespace copysim::machine
