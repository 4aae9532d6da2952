#pragma once

#include <fmt/format.h>
#include <toml++/toml.h>

#include <string>

#include "common/input_error.h"
#include "model/machine/settings.h"

/// Converts between the fields of a machine and TOML values.
namespace copysim::machine {

/// Throws InputError, showing the key and the value, unless the value suits the setting.
void assign(const Setting& setting, const toml::node& value);

std::string to_text(const Setting& setting);
std::string to_text(const toml::node& value);
std::string toml_string(const std::string& text);

template <NamedEnum Enum>
Enum enum_from_toml(std::string_view key, const toml::node& value) {
  const std::optional<Enum> known = enum_named<Enum>(value.value_or(std::string_view{}));
  if (!known) {
    throw InputError(fmt::format("{} must be one of {}, not {}", key,
                                 fmt::join(names_of(Enum{}), ", "), to_text(value)));
  }
  return *known;
}

}  // namespace copysim::machine
