#pragma once

#include <bit>

#include "model/amd/gfx9/integers.h"

// Lane loops are plain C++ that the compiler vectorises. A hot one is written once, inline, and
// compiled a second time inside a function that is marked for AVX2.
#ifdef __x86_64__
#define COPYSIM_AVX2 [[gnu::target("avx2,fma"), gnu::flatten]]
#else
#define COPYSIM_AVX2
#endif

// A result may be in the same register as a source, but never in another lane of it.
#ifdef __clang__
#define COPYSIM_INDEPENDENT_LANES
#else
#define COPYSIM_INDEPENDENT_LANES _Pragma("GCC ivdep")
#endif

namespace copysim::model::gfx9 {

inline constexpr std::size_t half_wave = wave_size / 2;

/// Each lane's bit in half of a mask. Looking it up vectorises where shifting does not.
alignas(64) inline constexpr auto lane_bits = [] {
  std::array<u32, half_wave> bits{};
  for (std::size_t lane = 0; lane < half_wave; ++lane) bits[lane] = u32{1} << lane;
  return bits;
}();

/// Calls `test(lane, is_in_mask)` for all lanes, and gathers the answers in a mask.
template <class Test>
[[gnu::always_inline]] inline u64 over_masked_lanes(u64 mask, Test test) {
  u64 answers = 0;
  for (std::size_t first = 0; first < wave_size; first += half_wave) {
    const auto half_mask = static_cast<u32>(mask >> first);
    u32 half_answers = 0;
    COPYSIM_INDEPENDENT_LANES
    for (std::size_t bit = 0; bit < half_wave; ++bit) {
      half_answers |= lane_bits[bit] & -u32{test(first + bit, (half_mask & lane_bits[bit]) != 0)};
    }
    answers |= u64{half_answers} << first;
  }
  return answers;
}

/// Calls `visit(lane)` for the lanes of `mask`, from the lowest.
template <class Visit>
[[gnu::always_inline]] inline void for_each_lane(u64 mask, Visit visit) {
  if (mask == all_lanes) {
    for (u32 lane = 0; lane < wave_size; ++lane) visit(lane);
    return;
  }
  for (; mask != 0; mask &= mask - 1) visit(static_cast<u32>(std::countr_zero(mask)));
}

constexpr bool has_lane(u64 mask, u32 lane) { return (mask >> lane & 1) != 0; }

[[gnu::always_inline]] inline void broadcast(u32* row, u32 value) {
#pragma GCC unroll 8
  for (std::size_t lane = 0; lane < wave_size; ++lane) row[lane] = value;
}

[[gnu::always_inline]] inline void copy_lanes(u32* to, const u32* from, u64 mask) {
  over_masked_lanes(mask, [&](std::size_t lane, bool active) {
    const u32 chosen = -u32{active};
    to[lane] = (from[lane] & chosen) | (to[lane] & ~chosen);
    return false;
  });
}

}  // namespace copysim::model::gfx9
