#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "cli/run.h"
#include "traces/summary.h"

namespace copysim::cli {

/// Throws InputError for an option that is only for a Raspberry Pi, or is not for one.
void check_family_options(const RunOptions& options,
                          const std::optional<machine::Machine>& machine);

/// Whether the ICD loader has a platform to load.
bool has_opencl_platform();

/// Makes the simulated VideoCore the only platform, with a file in `work_directory`.
void use_simulated_opencl(std::map<std::string, std::string>& variables, const RunOptions& options,
                          const std::filesystem::path& work_directory);

/// On an AMD machine, leaves OpenCL to the host's platforms, but has its use noted.
void watch_for_opencl(std::map<std::string, std::string>& variables,
                      const std::filesystem::path& work_directory);

/// After a run, says so if the program's OpenCL was not simulated. Throws InputError if it opened
/// no simulated GPU at all.
void check_opencl_use(const std::optional<machine::Machine>& machine,
                      const traces::Summary& summary, const std::filesystem::path& work_directory);

}  // namespace copysim::cli
