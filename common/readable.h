#pragma once

#include <fmt/format.h>

#include <string>

#include "common/units.h"

/// Quantities as people read them.
namespace copysim {

inline std::string readable(Time time) {
  const auto ns = static_cast<double>(time.count());
  if (ns < 1e3) return fmt::format("{} ns", time.count());
  if (ns < 1e6) return fmt::format("{:.2f} us", ns / 1e3);
  if (ns < 1e9) return fmt::format("{:.3f} ms", ns / 1e6);
  return fmt::format("{:.3f} s", ns / 1e9);
}

inline std::string readable(Bytes size) {
  if (size < 1_KiB) return fmt::format("{} B", size.count());
  if (size < 1_MiB) return fmt::format("{:.2f} KiB", size.as_double() / (1_KiB).as_double());
  if (size < 1_GiB) return fmt::format("{:.2f} MiB", size.as_double() / (1_MiB).as_double());
  return fmt::format("{:.2f} GiB", size.as_double() / (1_GiB).as_double());
}

/// With a comma every three digits.
inline std::string readable(std::uint64_t count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", readable(count / 1000), count % 1000);
}

}  // namespace copysim
