#pragma once

#include <string>
#include <vector>

#include "model/machine/machine_file.h"

namespace copysim::cli {

struct MachineOptions {
  std::string name{machine::default_preset};
  std::vector<std::string> overrides;
  std::string recorded_toml;  ///< A trace's own machine, which counts if there is no name.

  /// Throws InputError.
  [[nodiscard]] machine::Machine load() const;
};

}  // namespace copysim::cli
