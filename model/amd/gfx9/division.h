#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "model/amd/gfx9/lanewise.h"

/// The steps round the Newton iteration with which compilers divide floats. The manuals' pseudocode
/// for the first two does not give right quotients. The limits here are those that ROCm's rocjitsu
/// emulator reports from hardware.
namespace copysim::model::gfx9::division {

template <class T>
struct Format {
  using Limits = std::numeric_limits<T>;
  static constexpr int bias = Limits::max_exponent - 1;
  static constexpr int far_apart = Limits::max_exponent * 3 / 4;
  static constexpr T step = sizeof(T) == sizeof(float) ? 0x1p64 : 0x1p128;

  static int exponent(T value) {
    return static_cast<int>(std::bit_cast<BitsOf<T>>(std::abs(value)) >> (Limits::digits - 1));
  }
};

/// Moves `value`, which is one of the other two, away from where the iteration would overflow or
/// lose bits. The flag says that only one of them is moved, so the quotient must be moved back.
template <class T>
WithFlag<T> scale(T value, T denominator, T numerator) {
  using F = Format<T>;
  if (denominator == 0 || numerator == 0) return {F::Limits::quiet_NaN(), false};
  const bool is_denominator = value == denominator;
  const int gap = F::exponent(numerator) - F::exponent(denominator);
  const bool has_tiny_reciprocal = F::exponent(denominator) >= 2 * F::bias - 1;

  if (gap >= F::far_apart) return {is_denominator ? value * F::step : value, true};
  if (gap <= -F::far_apart) {
    if (has_tiny_reciprocal) return {is_denominator ? value / F::step : value, true};
    return {is_denominator ? value : value * F::step, true};
  }
  if (has_tiny_reciprocal) return {value / F::step, false};
  const bool is_tiny = F::exponent(denominator) == 0 || F::exponent(numerator) <= F::Limits::digits;
  return {is_tiny ? value * F::step : value, false};
}

/// The last correction, and the way back from `scale`, with a single rounding.
template <class T>
T correct(T residual, T reciprocal, T quotient, bool was_scaled) {
  using F = Format<T>;
  const T sum = std::fma(residual, reciprocal, quotient);
  if (!was_scaled) return sum;
  if (F::exponent(quotient) > F::bias) return sum * F::step;

  // A denormal is rounded a second time here. That goes wrong only from exactly halfway.
  const T rounded = sum / F::step;
  const T dropped = sum - rounded * F::step;
  const T dropped_before = std::fma(residual, reciprocal, quotient - sum);
  const bool halfway = 2 * std::abs(dropped) == F::Limits::denorm_min() * F::step;
  const bool past_halfway = halfway && dropped_before != 0 && (dropped < 0) == (dropped_before < 0);
  return past_halfway ? rounded + std::copysign(F::Limits::denorm_min(), dropped) : rounded;
}

/// Supplies the sign, and the cases that the iteration cannot do.
template <class T>
T fix_up(T quotient, T denominator, T numerator) {
  using F = Format<T>;
  const auto is_ordinary = [](T value) { return std::isfinite(value) && value != 0; };
  const int gap = F::exponent(numerator) - F::exponent(denominator);
  if (!is_ordinary(denominator) || !is_ordinary(numerator) || gap < -F::bias - F::Limits::digits) {
    return numerator / denominator;
  }
  const T magnitude = std::isnan(quotient) ? F::Limits::infinity() : std::abs(quotient);
  return std::signbit(numerator) != std::signbit(denominator) ? -magnitude : magnitude;
}

}  // namespace copysim::model::gfx9::division
