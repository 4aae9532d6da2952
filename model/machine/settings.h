#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/machine/machine.h"

namespace copysim::machine {

/// One key of a machine file, bound to the field that holds it.
struct Setting {
  using Field =
      std::variant<std::uint32_t*, double*, bool*, std::string*, Time*, Bytes*, Bandwidth*, Target*,
                   std::vector<XgmiBundle>*, std::optional<RocmRelease>*>;
  struct Range {
    double lowest = 0;
    double highest = 0;
  };

  std::string key;
  Field field;
  std::string_view meaning;
  Range range{};  ///< For numbers, in the key's own unit.
  Bytes unit{1};  ///< For sizes.
  /// For a key that the first release lacked: the value with which it has no effect.
  std::string_view neutral;
};

/// Every key, in the order in which files list them.
std::vector<Setting> settings_of(Machine& machine);

/// Whether the key describes a release of ROCm, and not the hardware.
inline bool is_of_software(std::string_view key) {
  return key.starts_with("rocm.") || key.starts_with("hip");
}

/// Throws InputError, naming the key, if values that are each in range do not fit together.
void check_consistency(const Machine& machine);

}  // namespace copysim::machine
