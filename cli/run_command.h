#pragma once

#include <filesystem>

#include "cli/machine_options.h"

namespace copysim::cli {

struct RunOptions {
  MachineOptions machine;
  std::filesystem::path output = "copysim-out";
  std::string runtime = "shim";
  std::string host_time = "free";
  std::vector<std::string> command;
};

/// Runs a program on a simulated machine, writes the results and returns the exit status.
int run_command(const RunOptions& options);

}  // namespace copysim::cli
