#pragma once

#include <string>

#include "common/units.h"

/// Quantities as people read them.
namespace copysim::traces {

std::string readable(Time time);
std::string readable(Bytes size);
/// With a comma every three digits.
std::string readable(std::uint64_t count);

}  // namespace copysim::traces
