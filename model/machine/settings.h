#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/machine/machine.h"

namespace copysim::machine {

/// One key of a machine file, bound to the field that holds it.
struct Setting {
  using Field = std::variant<std::uint32_t*, double*, bool*, std::string*, Time*, Bytes*,
                             Bandwidth*, Target*, std::vector<XgmiBundle>*>;
  struct Range {
    double lowest = 0;
    double highest = 0;
  };

  std::string key;
  Field field;
  std::string_view meaning;
  Range range{};  ///< For numbers, in the key's own unit.
  Bytes unit{1};  ///< For sizes.
};

/// Every key, in the order in which files list them.
std::vector<Setting> settings_of(Machine& machine);

/// Throws InputError, naming the key, if values that are each in range do not fit together.
void check_consistency(const Machine& machine);

}  // namespace copysim::machine
