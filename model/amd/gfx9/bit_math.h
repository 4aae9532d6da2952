#pragma once

#include <algorithm>
#include <bit>
#include <limits>
#include <type_traits>

#include "model/amd/gfx9/instruction.h"

/// Arithmetic that scalar and vector instructions share.
namespace copysim::model::gfx9 {

template <class T>
inline constexpr u32 bits_in = 8 * sizeof(T);

template <class T>
constexpr T shift_left(T value, u32 count) {
  return value << (count & (bits_in<T> - 1));
}

/// Arithmetic if `T` is signed.
template <class T>
constexpr T shift_right(T value, u32 count) {
  return value >> (count & (bits_in<T> - 1));
}

/// Sign-extended if `T` is signed.
template <class T>
constexpr T bit_field(T value, u32 first, u32 width) {
  if (width == 0) return 0;
  const u32 spare = bits_in<T> - std::min(width, bits_in<T>);
  return static_cast<T>(static_cast<std::make_unsigned_t<T>>(shift_right(value, first)) << spare) >>
         spare;
}

template <class T>
constexpr T bit_mask(u32 width, u32 first) {
  return shift_left<T>(shift_left<T>(1, width) - 1, first);
}

constexpr u32 multiply_high(u32 a, u32 b) { return static_cast<u32>(u64{a} * b >> 32); }
constexpr i32 multiply_high(i32 a, i32 b) { return static_cast<i32>(i64{a} * b >> 32); }

template <class T>
constexpr T reverse_bits(T value) {
  T mask = ~T{0};
  for (u32 width = bits_in<T> / 2; width != 0; width /= 2) {
    mask ^= mask << width;
    value = (value >> width & mask) | (value & mask) << width;
  }
  return value;
}

// These three give -1 if there is no such bit.

template <class T>
constexpr i32 first_one_from_low(T value) {
  return value == 0 ? -1 : std::countr_zero(value);
}

template <class T>
constexpr i32 first_one_from_high(T value) {
  return value == 0 ? -1 : std::countl_zero(value);
}

template <class T>
constexpr i32 first_unlike_sign(T value) {
  return first_one_from_high<std::make_unsigned_t<T>>(value < 0 ? ~value : value);
}

template <class T>
constexpr T saturate(i64 value) {
  return static_cast<T>(
      std::clamp<i64>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

constexpr u32 pack_halves(u32 low, u32 high) { return (low & 0xFFFF) | high << 16; }

/// Reads a field of a register.
constexpr u32 extract(Field field, u32 word) {
  const u32 spare = 32 - field.bits;
  const u32 raised = word << (spare - field.first_bit);
  return field.sign_extended ? static_cast<i32>(raised) >> spare : raised >> spare;
}

/// Writes a field of a register that held `before`.
constexpr u32 insert(Field field, u32 value, u32 before) {
  const u32 part = extract({.bits = field.bits, .sign_extended = field.sign_extended}, value);
  const u32 mask = ~u32{0} >> (32 - field.bits) << field.first_bit;
  return part << field.first_bit | (field.keeps_the_rest ? before & ~mask : 0);
}

}  // namespace copysim::model::gfx9
