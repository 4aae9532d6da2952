#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <limits>

#include "model/amd/gfx9/bit_math.h"
#include "model/amd/gfx9/lanewise.h"

namespace copysim::model::gfx9 {
namespace {

WithCarry<u32> add(u32 a, u32 b, bool carry) {
  const u32 sum = a + b + u32{carry};
  return {sum, ((a & b) | ((a | b) & ~sum)) >> 31 != 0};
}

WithCarry<u32> subtract(u32 a, u32 b, bool borrow) {
  const u32 difference = a - b - u32{borrow};
  return {difference, ((~a & b) | ((~a | b) & difference)) >> 31 != 0};
}

template <class T>
u32 multiply_24(T a, T b) {
  return static_cast<u32>(bit_field(a, 0, 24)) * static_cast<u32>(bit_field(b, 0, 24));
}

/// Rounds toward zero, clamps to the integer's range, and turns NaN into zero.
template <class Integer>
Integer saturate(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value)) return 0;
  return static_cast<Integer>(std::clamp<double>(value, Limits::min(), Limits::max()));
}

void move(Wave& wave, const Instruction& instruction) {
  const bool plain = wave.is_plain(instruction.operands[1]);
  const Source<u32> source(wave, instruction.operands[1]);
  Lanes<u32> values;
  for (u32 lane = 0; lane < wave_size; ++lane) values[lane] = source[lane];
  store_lanes(wave, instruction.operands[0], values);
  wave.mark(instruction.operands[0], plain);
}

/// Takes one half from each of two register pairs.
void move_pair(Wave& wave, const Instruction& instruction) {
  Lanes<u64> values{};
  bool plain = true;
  for (const u32 half : {0U, 1U}) {
    Operand word = instruction.operands[1 + half];
    const bool high = (instruction.high_halves >> half & 1U) != 0;
    if (word.kind == Operand::Kind::constant) {
      if (high) word.as_32_bits = static_cast<u32>(word.as_64_bits >> 32);
    } else {
      word.index += high ? 1 : 0;
      word.count = 1;
    }
    plain &= wave.is_plain(word);
    const Source<u32> source(wave, word);
    for (u32 lane = 0; lane < wave_size; ++lane) values[lane] |= u64{source[lane]} << (32 * half);
  }
  store_lanes(wave, instruction.operands[0], values);
  wave.mark(instruction.operands[0], plain);
}

void read_first_lane(Wave& wave, const Instruction& instruction) {
  const u32 lane = wave.exec() == 0 ? 0 : std::countr_zero(wave.exec());
  const bool plain = wave.is_plain(instruction.operands[1]);
  wave.set_scalar(instruction.operands[0], Source<u32>(wave, instruction.operands[1])[lane]);
  wave.mark(instruction.operands[0], plain);
}

/// Each byte of `selectors` picks a byte of the pair, a sign bit spread out, or a constant.
u32 permute(u32 high, u32 low, u32 selectors) {
  const u64 pair = u64{high} << 32 | low;
  u32 result = 0;
  for (u32 shift = 0; shift < 32; shift += 8) {
    const u32 selector = selectors >> shift & 0xFF;
    u32 byte = selector == 12 ? 0 : 0xFF;
    if (selector < 8) byte = bit_field(pair, 8 * selector, 8);
    if (selector >= 8 && selector < 12) byte *= bit_field(pair, 16 * (selector - 8) + 15, 1);
    result |= byte << shift;
  }
  return result;
}

template <class T, class Compare>
void add_comparison(Opcodes& opcodes, std::string_view name, std::string_view type) {
  using Register = std::conditional_t<sizeof(T) < sizeof(u32), u32, T>;
  opcodes[fmt::format("v_cmp_{}_{}", name, type)] = lanewise(
      [](Register a, Register b) { return Compare{}(static_cast<T>(a), static_cast<T>(b)); });
  if constexpr (std::is_floating_point_v<T>) {
    opcodes[fmt::format("v_cmp_n{}_{}", name, type)] =
        lanewise([](T a, T b) { return !Compare{}(a, b); });
  }
}

template <class T>
void add_comparisons(Opcodes& opcodes, std::string_view type) {
  add_comparison<T, std::equal_to<>>(opcodes, "eq", type);
  add_comparison<T, std::less<>>(opcodes, "lt", type);
  add_comparison<T, std::less_equal<>>(opcodes, "le", type);
  add_comparison<T, std::greater<>>(opcodes, "gt", type);
  add_comparison<T, std::greater_equal<>>(opcodes, "ge", type);
  if constexpr (std::is_integral_v<T>) add_comparison<T, std::not_equal_to<>>(opcodes, "ne", type);
}

template <class T>
void add_signed_or_unsigned(Opcodes& opcodes, std::string_view type) {
  const auto add = [&](std::string_view name, Execute execute) {
    opcodes[fmt::format("v_{}_{}", name, type)] = execute;
  };
  add("min", lanewise([](T a, T b) { return std::min(a, b); }));
  add("max", lanewise([](T a, T b) { return std::max(a, b); }));
  add("mul_hi", lanewise([](T a, T b) { return multiply_high(a, b); }));
  add("bfe", lanewise([](T a, u32 first, u32 width) { return bit_field(a, first, width & 31); }));
  add("cvt_f32", lanewise([](T a) { return static_cast<float>(a); }));
  add("cvt_f64", lanewise([](T a) { return static_cast<double>(a); }));
  opcodes[fmt::format("v_cvt_{}_f32", type)] = lanewise([](float a) { return saturate<T>(a); });
  opcodes[fmt::format("v_cvt_{}_f64", type)] = lanewise([](double a) { return saturate<T>(a); });
}

void add_arithmetic(Opcodes& op) {
  op["v_add_u32"] = lanewise([](u32 a, u32 b) { return a + b; });
  op["v_add3_u32"] = lanewise([](u32 a, u32 b, u32 c) { return a + b + c; });
  op["v_sub_u32"] = lanewise([](u32 a, u32 b) { return a - b; });
  op["v_subrev_u32"] = lanewise([](u32 a, u32 b) { return b - a; });
  op["v_add_co_u32"] = lanewise([](u32 a, u32 b) { return add(a, b, false); });
  op["v_addc_co_u32"] = lanewise([](u32 a, u32 b, bool carry) { return add(a, b, carry); });
  op["v_sub_co_u32"] = lanewise([](u32 a, u32 b) { return subtract(a, b, false); });
  op["v_subb_co_u32"] = lanewise([](u32 a, u32 b, bool borrow) { return subtract(a, b, borrow); });
  op["v_subrev_co_u32"] = lanewise([](u32 a, u32 b) { return subtract(b, a, false); });
  op["v_subbrev_co_u32"] =
      lanewise([](u32 a, u32 b, bool borrow) { return subtract(b, a, borrow); });
  op["v_mul_lo_u32"] = lanewise([](u32 a, u32 b) { return a * b; });
  op["v_mul_u32_u24"] = lanewise([](u32 a, u32 b) { return multiply_24(a, b); });
  op["v_mul_i32_i24"] = lanewise([](i32 a, i32 b) { return multiply_24(a, b); });
  op["v_mad_u32_u24"] = lanewise([](u32 a, u32 b, u32 c) { return multiply_24(a, b) + c; });
  op["v_mad_i32_i24"] = lanewise([](i32 a, i32 b, u32 c) { return multiply_24(a, b) + c; });
  op["v_mad_u64_u32"] = lanewise([](u32 a, u32 b, u64 c) {
    const u64 sum = u64{a} * b + c;
    return WithCarry<u64>{sum, sum < c};
  });
  op["v_mad_i64_i32"] = lanewise([](i32 a, i32 b, i64 c) {
    WithCarry<i64> result{};
    result.carry = __builtin_add_overflow(i64{a} * b, c, &result.value);
    return result;
  });
}

void add_bitwise(Opcodes& op) {
  op["v_mov_b32"] = move;
  op["v_pk_mov_b32"] = move_pair;
  op["v_readfirstlane_b32"] = read_first_lane;
  // Read as floats, because it honours their sign modifiers. No bits change otherwise.
  op["v_cndmask_b32"] = lanewise([](float a, float b, bool second) { return second ? b : a; });
  op["v_not_b32"] = lanewise([](u32 a) { return ~a; });
  op["v_and_b32"] = lanewise([](u32 a, u32 b) { return a & b; });
  op["v_or_b32"] = lanewise([](u32 a, u32 b) { return a | b; });
  op["v_xor_b32"] = lanewise([](u32 a, u32 b) { return a ^ b; });
  op["v_or3_b32"] = lanewise([](u32 a, u32 b, u32 c) { return a | b | c; });
  op["v_and_or_b32"] = lanewise([](u32 a, u32 b, u32 c) { return (a & b) | c; });
  op["v_xad_u32"] = lanewise([](u32 a, u32 b, u32 c) { return (a ^ b) + c; });
  op["v_bfi_b32"] = lanewise([](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); });
  op["v_lshlrev_b32"] = lanewise([](u32 count, u32 a) { return shift_left(a, count); });
  op["v_lshlrev_b64"] = lanewise([](u32 count, u64 a) { return shift_left(a, count); });
  op["v_lshrrev_b32"] = lanewise([](u32 count, u32 a) { return shift_right(a, count); });
  op["v_lshrrev_b64"] = lanewise([](u32 count, u64 a) { return shift_right(a, count); });
  op["v_ashrrev_i32"] = lanewise([](u32 count, i32 a) { return shift_right(a, count); });
  op["v_ashrrev_i64"] = lanewise([](u32 count, i64 a) { return shift_right(a, count); });
  op["v_lshl_add_u32"] = lanewise([](u32 a, u32 count, u32 b) { return shift_left(a, count) + b; });
  op["v_lshl_or_b32"] = lanewise([](u32 a, u32 count, u32 b) { return shift_left(a, count) | b; });
  op["v_add_lshl_u32"] = lanewise([](u32 a, u32 b, u32 count) { return shift_left(a + b, count); });
  op["v_perm_b32"] = lanewise([](u32 a, u32 b, u32 picks) { return permute(a, b, picks); });
  op["v_alignbit_b32"] = lanewise([](u32 high, u32 low, u32 count) {
    return static_cast<u32>((u64{high} << 32 | low) >> (count & 31));
  });
}

/// These work on the low halves of their registers, and clear the high half of the result.
void add_16_bit(Opcodes& op) {
  op["v_add_u16"] = lanewise([](u32 a, u32 b) { return (a + b) & 0xFFFF; });
  op["v_sub_u16"] = lanewise([](u32 a, u32 b) { return (a - b) & 0xFFFF; });
  op["v_subrev_u16"] = lanewise([](u32 a, u32 b) { return (b - a) & 0xFFFF; });
  op["v_mul_lo_u16"] = lanewise([](u32 a, u32 b) { return a * b & 0xFFFF; });
  op["v_mad_legacy_u16"] = lanewise([](u32 a, u32 b, u32 c) { return (a * b + c) & 0xFFFF; });
  op["v_lshlrev_b16"] = lanewise([](u32 count, u32 a) { return a << (count & 15) & 0xFFFF; });
  op["v_lshrrev_b16"] = lanewise([](u32 count, u32 a) { return (a & 0xFFFF) >> (count & 15); });
  op["v_ashrrev_i16"] =
      lanewise([](u32 count, i32 a) { return bit_field(a, 0, 16) >> (count & 15) & 0xFFFF; });
}

/// With these, and the conversions, compilers divide integers.
void add_single_precision(Opcodes& op) {
  op["v_sub_f32"] = lanewise([](float a, float b) { return a - b; });
  op["v_subrev_f32"] = lanewise([](float a, float b) { return b - a; });
  op["v_rcp_f32"] = op["v_rcp_iflag_f32"] = lanewise([](float a) { return 1 / a; });
  op["v_trunc_f32"] = lanewise([](float a) { return std::trunc(a); });
  op["v_mad_f32"] = op["v_mac_f32"] = op["v_madmk_f32"] = op["v_madak_f32"] =
      lanewise([](float a, float b, float c) { return a * b + c; });
  op["v_cvt_f32_f64"] = lanewise([](double a) { return static_cast<float>(a); });
  op["v_cvt_f64_f32"] = lanewise([](float a) { return double{a}; });
  op["v_cvt_f32_ubyte0"] = lanewise([](u32 a) { return static_cast<float>(a & 0xFF); });
}

template <class T>
void add_floating_point(Opcodes& opcodes, std::string_view type) {
  const auto add = [&](std::string_view name, Execute execute) {
    opcodes[fmt::format("v_{}_{}", name, type)] = execute;
  };
  const Execute fused = lanewise([](T a, T b, T c) { return std::fma(a, b, c); });
  add("fma", fused);
  add("fmac", fused);
  add("add", lanewise([](T a, T b) { return a + b; }));
  add("mul", lanewise([](T a, T b) { return a * b; }));
  add_comparisons<T>(opcodes, type);
}

}  // namespace

void add_vector_opcodes(Opcodes& opcodes) {
  add_comparisons<u16>(opcodes, "u16");
  add_comparisons<i16>(opcodes, "i16");
  add_comparisons<u32>(opcodes, "u32");
  add_comparisons<i32>(opcodes, "i32");
  add_comparisons<u64>(opcodes, "u64");
  add_comparisons<i64>(opcodes, "i64");
  add_signed_or_unsigned<u32>(opcodes, "u32");
  add_signed_or_unsigned<i32>(opcodes, "i32");
  add_arithmetic(opcodes);
  add_bitwise(opcodes);
  add_16_bit(opcodes);
  add_floating_point<float>(opcodes, "f32");
  add_floating_point<double>(opcodes, "f64");
  add_single_precision(opcodes);
}

}  // namespace copysim::model::gfx9
