#pragma once

#include <bit>
#include <limits>
#include <type_traits>
#include <utility>

#include "model/amd/gfx9/bit_math.h"
#include "model/amd/gfx9/lane_loops.h"
#include "model/amd/gfx9/opcodes.h"

/// Turns a function of one lane's values into an instruction over a whole wave. The function's
/// signature says how to read the operands: `bool` stands for a lane mask, read or written.
/// Only the bare loop is compiled for each instruction. vector_unit.h deals with all the rest.
namespace copysim::model::gfx9 {

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == sizeof(u64), u64, u32>;

/// A result that also sets the lane's bit in a mask.
template <class T>
struct WithFlag {
  T value;
  bool flag;
};

/// An integer result before it is cut to a `T`: wrapped, or saturated if the instruction clamps.
template <class T>
struct Exact {
  i64 value;
};

/// Which NaN comes out of the host's arithmetic depends on the instructions that it uses.
template <class T>
[[gnu::always_inline]] inline T canonical(T value) {
  return __builtin_isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value;
}

namespace lane_detail {

template <class T>
constexpr Type type_of() {
  if (std::is_same_v<T, bool>) return Type::none;
  if (std::is_same_v<T, float>) return Type::f32;
  if (std::is_same_v<T, double>) return Type::f64;
  if (std::is_same_v<T, i64>) return Type::s64;
  return sizeof(T) == 2 ? Type::b16 : sizeof(T) == 4 ? Type::b32 : Type::b64;
}

template <class T>
[[gnu::always_inline]] inline T read(const Rows& rows, std::size_t source, std::size_t lane,
                                     bool flag) {
  if constexpr (std::is_same_v<T, bool>) {
    return flag;
  } else if constexpr (sizeof(T) == sizeof(u64)) {
    const u32* row = rows.sources[source];
    return std::bit_cast<T>(u64{row[wave_size + lane]} << 32 | row[lane]);
  } else if constexpr (sizeof(T) == sizeof(u32)) {
    return std::bit_cast<T>(rows.sources[source][lane]);
  } else {
    return static_cast<T>(rows.sources[source][lane]);
  }
}

/// Each overload stores one kind of result, and returns the lane's bit of the mask.
template <bool Saturates, class T>
[[gnu::always_inline]] inline bool write(u32* row, std::size_t lane, T value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value;
  } else {
    if constexpr (std::is_floating_point_v<T>) value = canonical(value);
    if constexpr (sizeof(T) == sizeof(u16)) {
      row[lane] = static_cast<u16>(value);
    } else {
      const auto bits = std::bit_cast<BitsOf<T>>(value);
      row[lane] = static_cast<u32>(bits);
      if constexpr (sizeof(T) == sizeof(u64)) row[wave_size + lane] = static_cast<u32>(bits >> 32);
    }
    return false;
  }
}

template <bool Saturates, class T>
[[gnu::always_inline]] inline bool write(u32* row, std::size_t lane, Exact<T> result) {
  return write<false>(row, lane,
                      Saturates ? saturate<T>(result.value) : static_cast<T>(result.value));
}

template <bool Saturates, class T>
[[gnu::always_inline]] inline bool write(u32* row, std::size_t lane, WithFlag<T> result) {
  write<Saturates>(row, lane, result.value);
  return result.flag;
}

template <class T>
struct ResultTraits {
  static constexpr Type type = type_of<T>();
  static constexpr bool sets_mask = std::is_same_v<T, bool>;
  static constexpr bool can_saturate = false;
};

template <class T>
struct ResultTraits<WithFlag<T>> : ResultTraits<T> {
  static constexpr bool sets_mask = true;
};

template <class T>
struct ResultTraits<Exact<T>> : ResultTraits<T> {
  static constexpr bool can_saturate = true;
};

template <class Function, class Signature = decltype(&Function::operator())>
struct Loops;

template <class Function, class Result, class... Arguments>
struct Loops<Function, Result (Function::*)(Arguments...) const> {
  using Traits = ResultTraits<Result>;
  static constexpr bool reads_mask = (std::is_same_v<Arguments, bool> || ...);

  template <bool Saturates, std::size_t... Index>
  [[gnu::always_inline]] static u64 run(const Rows rows, std::index_sequence<Index...> /*all*/) {
    const auto one_lane = [&](std::size_t lane, bool flag) __attribute__((always_inline)) {
      return write<Saturates>(rows.result, lane,
                              Function{}(read<Arguments>(rows, Index, lane, flag)...));
    };
    if constexpr (reads_mask || Traits::sets_mask) {
      return over_masked_lanes(rows.mask, one_lane);
    } else {
      COPYSIM_INDEPENDENT_LANES
      for (std::size_t lane = 0; lane < wave_size; ++lane) one_lane(lane, false);
      return 0;
    }
  }

  template <bool Saturates>
  static u64 baseline(const Rows& rows) {
    return run<Saturates>(rows, std::index_sequence_for<Arguments...>{});
  }

  COPYSIM_AVX2 static u64 avx2(const Rows& rows) {
    return run<false>(rows, std::index_sequence_for<Arguments...>{});
  }

  static constexpr LaneFunction describe(LaneLoop avx2_loop) {
    constexpr std::array<Type, 4> types{type_of<Arguments>()...};
    LaneFunction function{.loop = baseline<false>,
                          .avx2_loop = avx2_loop,
                          .sources = {types[0], types[1], types[2]},
                          .source_count = sizeof...(Arguments) - (reads_mask ? 1 : 0),
                          .result = Traits::type,
                          .reads_mask = reads_mask,
                          .sets_mask = Traits::sets_mask};
    if constexpr (Traits::can_saturate) function.saturating_loop = baseline<true>;
    return function;
  }
};

Opcode opcode_for(const LaneFunction& function);

}  // namespace lane_detail

template <class Function>
Opcode lanewise(Function /*function*/) {
  using Loops = lane_detail::Loops<Function>;
  static constexpr LaneFunction function = Loops::describe(Loops::template baseline<false>);
  return lane_detail::opcode_for(function);
}

/// For instructions that are common enough to be compiled for AVX2 as well.
template <class Function>
Opcode hot(Function /*function*/) {
  using Loops = lane_detail::Loops<Function>;
  static constexpr LaneFunction function = Loops::describe(Loops::avx2);
  return lane_detail::opcode_for(function);
}

Opcode in_form(LaneFunction::Form form, Opcode opcode);
inline Opcode as_half(const Opcode& opcode) { return in_form(LaneFunction::Form::half, opcode); }
inline Opcode packed(const Opcode& opcode) { return in_form(LaneFunction::Form::packed, opcode); }

/// The 16-bit instructions that are new in gfx9 leave the other half of their result alone.
Opcode keeping_other_half(Opcode opcode);

}  // namespace copysim::model::gfx9
