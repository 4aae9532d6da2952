#include "cli/machine_options.h"

#include <fmt/core.h>

#include "cli/output_file.h"
#include "common/input_error.h"
#include "common/scratch_folder.h"

namespace copysim::cli {

machine::Machine MachineOptions::load() const {
  if (!name.empty() || recorded_toml.empty()) return machine::load_machine(name, overrides);
  const ScratchFolder folder;
  const std::string file = folder / "machine.toml";
  write_file(file, recorded_toml);
  try {
    return machine::load_machine(file, overrides);
  } catch (const InputError& error) {
    const std::string_view message = error.what();
    if (!message.starts_with(file)) throw;
    throw InputError(fmt::format("the trace's machine_toml{}", message.substr(file.size())));
  }
}

}  // namespace copysim::cli
