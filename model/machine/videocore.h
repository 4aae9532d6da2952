#pragma once

#include <cstdint>

#include "common/units.h"

namespace copysim::machine {

/// One of the two engines that move rows between SDRAM and the VPM. Times are in V3D clocks.
struct VpmDma {
  double start_clocks = 0;
  double row_clocks = 0;
  double bytes_per_clock = 0;
};

/// The 3D core of a Raspberry Pi's VideoCore IV, and the OpenCL runtime's way of using it.
struct VideoCore {
  VpmDma load;
  VpmDma store;
  std::uint32_t mutex_clocks = 0;
  std::uint32_t tmu_hit_clocks = 0;
  std::uint32_t tmu_miss_clocks = 0;
  std::uint32_t tmu_word_clocks = 0;
  std::uint32_t tmu_line_clocks = 0;
  std::uint32_t uniforms_clocks = 0;
  Time launch{};
  std::uint32_t timeout_ms = 0;
  bool better_builtins = false;
  bool implicit_locks = true;
};

}  // namespace copysim::machine
