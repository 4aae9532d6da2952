#pragma once

#include "cli/machine_options.h"

namespace copysim::cli {

/// Lists the presets, or prints one machine as a complete file.
int machines_command(const MachineOptions& options, bool prints_one);

}  // namespace copysim::cli
