#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/check/comparison.h"

namespace copysim::report {

/// Each run is a folder or its summary.json. Throws InputError.
std::string run_page(const std::filesystem::path& run);
std::string comparison_page(const std::filesystem::path& baseline,
                            const std::filesystem::path& current,
                            const check::Tolerances& tolerances);

/// `file` is a sweep.json. Throws InputError.
std::string sweep_page(const std::filesystem::path& file);

}  // namespace copysim::report
