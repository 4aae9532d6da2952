#include "cli/machines_command.h"

#include <fmt/core.h>

namespace copysim::cli {

int machines_command(const MachineOptions& options, bool prints_one) {
  if (prints_one) {
    fmt::print("{}", machine::to_toml(options.load()));
    return 0;
  }
  for (const std::string& name : machine::preset_names()) {
    fmt::print("{:<18}{}{}\n", name, machine::load_machine(name).description,
               name == machine::default_preset ? " (default)" : "");
  }
  return 0;
}

}  // namespace copysim::cli
