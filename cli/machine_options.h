#pragma once

#include <string>
#include <vector>

#include "model/machine/machine_file.h"

namespace copysim::cli {

struct MachineOptions {
  std::string name{machine::default_preset};
  std::vector<std::string> overrides;

  [[nodiscard]] machine::Machine load() const { return machine::load_machine(name, overrides); }
};

}  // namespace copysim::cli
