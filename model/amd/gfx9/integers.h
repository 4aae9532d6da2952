#pragma once

#include <array>
#include <cstdint>

#include "model/amd/gfx9/shape.h"

namespace copysim::model::gfx9 {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

template <class T>
using Lanes = std::array<T, wave_size>;

inline constexpr u64 all_lanes = ~u64{0};

}  // namespace copysim::model::gfx9
