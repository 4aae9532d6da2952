#pragma once

#include "common/address.h"

namespace copysim::model::gfx9 {

/// The flat addresses at which a kernel sees its workgroup's LDS and its work-item's scratch.
inline constexpr Address lds_aperture = Address{1} << 48;
inline constexpr Address scratch_aperture = Address{2} << 48;

}  // namespace copysim::model::gfx9
