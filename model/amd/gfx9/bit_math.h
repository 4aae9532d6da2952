#pragma once

#include <algorithm>
#include <type_traits>

#include "model/amd/gfx9/instruction.h"

/// Arithmetic that scalar and vector instructions share.
namespace copysim::model::gfx9 {

template <class T>
constexpr u32 shift_count(u32 count) {
  return count & (8 * sizeof(T) - 1);
}

template <class T>
constexpr T shift_left(T value, u32 count) {
  return value << shift_count<T>(count);
}

/// Arithmetic if `T` is signed.
template <class T>
constexpr T shift_right(T value, u32 count) {
  return value >> shift_count<T>(count);
}

/// Sign-extended if `T` is signed.
template <class T>
constexpr T bit_field(T value, u32 first, u32 width) {
  if (width == 0) return 0;
  const u32 spare = 8 * sizeof(T) - std::min<u32>(width, 8 * sizeof(T));
  return static_cast<T>(static_cast<std::make_unsigned_t<T>>(shift_right(value, first)) << spare) >>
         spare;
}

constexpr u32 multiply_high(u32 a, u32 b) { return static_cast<u32>(u64{a} * b >> 32); }
constexpr i32 multiply_high(i32 a, i32 b) { return static_cast<i32>(i64{a} * b >> 32); }

}  // namespace copysim::model::gfx9
