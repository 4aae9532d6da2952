#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/enum_names.h"

namespace copysim::checker {

enum class Fault { allocation, lock, submission, completion, link };

constexpr auto names_of(Fault) {
  return std::to_array<std::string_view>(
      {"allocation", "lock", "submission", "completion", "link"});
}

/// One `--inject` argument.
struct Injection {
  /// Throws InputError.
  static Injection parse(const std::string& text);

  Fault fault{};
  std::uint64_t nth = 0;  ///< Zero if it is left to chance.
  double chance = 0;
  /// For a link: whose links, and the share of their capacity that is left.
  std::uint32_t gpu = 0;
  double share = 1;
};

}  // namespace copysim::checker
