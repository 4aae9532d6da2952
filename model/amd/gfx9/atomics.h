#pragma once

#include <span>
#include <string_view>

#include "model/amd/gfx9/opcodes.h"

namespace copysim::model::gfx9 {

/// One atomic operation, in the two families that have it.
struct Atomic {
  std::string_view global_name;  ///< Empty if only LDS has it.
  std::string_view lds_name;     ///< Before the type. Empty if LDS lacks it.
  std::string_view lds_type;
  u8 size = 0;
  Combine combine = nullptr;
};

std::span<const Atomic> atomics();

}  // namespace copysim::model::gfx9
