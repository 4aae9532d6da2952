#include <fmt/core.h>

#include "cli/shared_options.h"
#include "cli/subcommands.h"

namespace copysim::cli {
namespace {

void list_presets() {
  for (const std::string& name : machine::preset_names()) {
    fmt::print("{:<18}{}{}\n", name, machine::load_machine(name).description,
               name == machine::default_preset ? " (default)" : "");
  }
}

}  // namespace

Subcommand add_machines(CLI::App& app) {
  const auto shown = std::make_shared<MachineOptions>();
  CLI::App* command =
      app.add_subcommand("machines", "List the presets, or print one machine as a file");
  command->add_option("machine", shown->name, "A preset or a machine file")->type_name("MACHINE");
  add_overrides(*command, *shown);
  return {command, [=] {
            if (command->count("machine") != 0 || !shown->overrides.empty()) {
              fmt::print("{}", machine::to_toml(shown->load()));
            } else {
              list_presets();
            }
            return 0;
          }};
}

}  // namespace copysim::cli
