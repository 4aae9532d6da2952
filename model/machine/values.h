#pragma once

#include <map>
#include <string>

#include "model/machine/machine.h"

namespace copysim::machine {

/// Each key's value, as a machine file would have it.
std::map<std::string, std::string> values_of(Machine machine);

}  // namespace copysim::machine
