#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/address.h"

namespace copysim::checker {

/// A call stack. Equal stacks have equal numbers.
enum class Site : std::uint32_t { none };

/// Keeps each distinct stack once, as bare return addresses.
class CallSites {
 public:
  /// Throws std::runtime_error without libunwind.
  CallSites();

  Site capture();
  /// Innermost first.
  [[nodiscard]] std::span<const Address> frames(Site site) const {
    return m_stacks[static_cast<std::size_t>(site)];
  }

 private:
  int (*m_backtrace)(void**, int) = nullptr;
  Site m_latest{};
  std::vector<std::vector<Address>> m_stacks{1};
  std::unordered_map<std::string_view, Site> m_known;  ///< By the bytes of `m_stacks`' elements.
};

}  // namespace copysim::checker
