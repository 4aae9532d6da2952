#pragma once

#include <CLI/CLI.hpp>
#include <functional>

namespace copysim::cli {

struct Subcommand {
  const CLI::App* parser = nullptr;
  /// Does the work once the arguments are parsed, and returns the exit status.
  std::function<int()> run;
};

Subcommand add_run(CLI::App& app);
Subcommand add_check(CLI::App& app);
Subcommand add_replay(CLI::App& app);
Subcommand add_sweep(CLI::App& app);
Subcommand add_report(CLI::App& app);
Subcommand add_bench(CLI::App& app);
Subcommand add_calibrate(CLI::App& app);
Subcommand add_validate(CLI::App& app);
Subcommand add_machines(CLI::App& app);

}  // namespace copysim::cli
