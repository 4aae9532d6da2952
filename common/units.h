#pragma once

#include <chrono>
#include <cmath>
#include <compare>
#include <cstdint>

namespace copysim {

/// A length of simulated time, or a moment counted from the start of the simulation.
using Time = std::chrono::nanoseconds;
inline constexpr Time never = Time::max();

/// Time before rounding, for arithmetic on rates.
using FractionalTime = std::chrono::duration<double, std::nano>;

inline Time nearest(FractionalTime time) { return std::chrono::round<Time>(time); }

class Bytes {
 public:
  constexpr Bytes() = default;
  constexpr explicit Bytes(std::uint64_t count) : m_count(count) {}

  [[nodiscard]] constexpr std::uint64_t count() const { return m_count; }
  [[nodiscard]] constexpr double as_double() const { return static_cast<double>(m_count); }

  constexpr auto operator<=>(const Bytes&) const = default;
  constexpr Bytes& operator+=(Bytes other) { return *this = *this + other; }
  constexpr Bytes& operator-=(Bytes other) { return *this = *this - other; }
  friend constexpr Bytes operator+(Bytes a, Bytes b) { return Bytes{a.m_count + b.m_count}; }
  friend constexpr Bytes operator-(Bytes a, Bytes b) { return Bytes{a.m_count - b.m_count}; }
  friend constexpr Bytes operator*(Bytes a, std::uint64_t n) { return Bytes{a.m_count * n}; }

 private:
  std::uint64_t m_count = 0;
};

constexpr Bytes operator""_B(unsigned long long count) { return Bytes{count}; }
constexpr Bytes operator""_KiB(unsigned long long count) { return Bytes{count << 10}; }
constexpr Bytes operator""_MiB(unsigned long long count) { return Bytes{count << 20}; }
constexpr Bytes operator""_GiB(unsigned long long count) { return Bytes{count << 30}; }

/// Decimal gigabytes per second, which is also bytes per nanosecond.
struct Bandwidth {
  double gb_per_s = 0;

  constexpr auto operator<=>(const Bandwidth&) const = default;
  friend constexpr Bandwidth operator*(Bandwidth rate, double n) { return {rate.gb_per_s * n}; }
};

inline FractionalTime operator/(Bytes size, Bandwidth rate) {
  return FractionalTime{size.as_double() / rate.gb_per_s};
}

inline Bandwidth operator/(Bytes size, FractionalTime time) {
  return {size.as_double() / time.count()};
}

}  // namespace copysim
