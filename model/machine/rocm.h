#pragma once

#include <array>
#include <charconv>
#include <compare>
#include <optional>
#include <string_view>

#include "common/units.h"

/// What ROCm's software costs, apart from the hardware.
namespace copysim::machine {

struct RocmRelease {
  std::uint32_t major = 0;
  std::uint32_t minor = 0;

  auto operator<=>(const RocmRelease&) const = default;

  /// From "6", "6.3" or "6.3.42134".
  static std::optional<RocmRelease> parse(std::string_view text) {
    RocmRelease release;
    auto read = std::from_chars(text.begin(), text.end(), release.major);
    if (read.ec == std::errc{} && read.ptr != text.end() && *read.ptr == '.') {
      read = std::from_chars(read.ptr + 1, text.end(), release.minor);
    }
    const bool is_whole = read.ec == std::errc{} && (read.ptr == text.end() || *read.ptr == '.');
    return is_whole && release.major != 0 ? std::optional{release} : std::nullopt;
  }

  /// Whether the driver keeps a pinned range registered until it is unmapped.
  [[nodiscard]] bool keeps_registrations() const { return *this >= RocmRelease{5, 6}; }
  /// Whether ROCr splits a peer copy over several engines.
  [[nodiscard]] bool gangs_engines() const { return major >= 6; }
};

/// The time that HIP's own code takes, beyond the HSA calls that it makes.
struct HipCosts {
  Time call{};
  Time copy{};
  Time launch{};
  Time event{};
};

struct Rocm {
  /// What a program without HIP is taken to run on.
  static constexpr RocmRelease current{6, 3};
  static constexpr std::uint32_t first_major = 4;

  /// Empty to follow the program's HIP.
  std::optional<RocmRelease> release;
  Time register_page{};
  Time repin{};
  /// By major release. The first and the last also stand for those beyond them.
  std::array<HipCosts, 3> hip;

  [[nodiscard]] RocmRelease release_with(std::optional<RocmRelease> loaded_hip) const {
    return release.value_or(loaded_hip.value_or(current));
  }
  /// The major release whose costs stand for this one.
  static std::uint32_t costed_major(RocmRelease of) {
    return of.major < first_major     ? first_major
           : of.major > current.major ? current.major
                                      : of.major;
  }
  [[nodiscard]] const HipCosts& hip_costs(RocmRelease of) const {
    return hip.at(costed_major(of) - first_major);
  }
};

}  // namespace copysim::machine
