#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>

namespace copysim {

/// An enum with a `names_of` function beside it, which lists the names in the enumerators' order.
template <class Enum>
concept NamedEnum = requires(Enum value) { names_of(value); };

template <NamedEnum Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

template <NamedEnum Enum>
constexpr std::optional<Enum> enum_named(std::string_view name) {
  constexpr auto names = names_of(Enum{});
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace copysim
