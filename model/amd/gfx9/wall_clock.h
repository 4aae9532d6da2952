#pragma once

#include <cstdint>

#include "model/machine/machine.h"

namespace copysim::model::gfx9 {

/// The rate of the counter that `s_memrealtime` reads, which follows the board's reference clock.
constexpr std::uint32_t wall_clock_mhz(machine::Target target) {
  if (target == machine::Target::gfx900) return 27;
  return target == machine::Target::gfx942 ? 100 : 25;
}

constexpr FractionalTime wall_clock_tick(machine::Target target) {
  return FractionalTime{1000.0 / wall_clock_mhz(target)};
}

}  // namespace copysim::model::gfx9
