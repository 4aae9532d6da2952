#pragma once

#include <optional>

#include "model/amd/gfx9/integers.h"

namespace copysim::model::gfx9 {

/// Lanes whose values go up or down in equal steps, as indices and addresses mostly do. They never
/// wrap round, whether read as signed or as unsigned.
struct Progression {
  u32 first = 0;
  u32 step = 0;

  /// From the first two lanes' values. Nothing if later ones would wrap.
  static std::optional<Progression> through(u32 first, u32 second, u32 last_lane = wave_size - 1) {
    const i64 last = first + i64{last_lane} * static_cast<i32>(second - first);
    return last >> 31 == first >> 31 ? std::optional{Progression{first, second - first}}
                                     : std::nullopt;
  }

  bool operator==(const Progression&) const = default;
  [[nodiscard]] u32 at(u32 lane) const { return first + lane * step; }
};

}  // namespace copysim::model::gfx9
