#pragma once

#include <filesystem>

#include "cli/machine_options.h"

namespace copysim::cli {

struct RunOptions {
  MachineOptions machine;
  std::filesystem::path output = "copysim-out";
  std::string runtime = COPYSIM_PASSTHROUGH ? "device" : "shim";
  std::string host_time = "free";
  std::vector<std::string> command;

  [[nodiscard]] bool uses_real_devices() const { return runtime == "device"; }
};

/// Runs a program on a simulated machine or on real devices, writes the results and returns the
/// exit status.
int run_command(const RunOptions& options);

}  // namespace copysim::cli
