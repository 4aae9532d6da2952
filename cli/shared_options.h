#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "cli/run.h"

/// The options that several subcommands take.
namespace copysim::cli {

/// `--set`.
void add_overrides(CLI::App& command, MachineOptions& machine);
/// `-m` and `--set`.
void add_machine(CLI::App& command, MachineOptions& machine);
/// Everything that `run` takes but the program.
void add_run_options(CLI::App& command, RunOptions& options);

/// An option whose values are the names of an enum.
template <NamedEnum Enum>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Enum& value,
                        const std::string& description) {
  constexpr auto names = names_of(Enum{});
  return command
      .add_option_function<std::string>(
          name, [&value](const std::string& text) { value = *enum_named<Enum>(text); }, description)
      ->check(CLI::IsMember(std::vector<std::string>(names.begin(), names.end())))
      ->default_str(std::string(name_of(value)));
}

}  // namespace copysim::cli
