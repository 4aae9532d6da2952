#pragma once

#include <filesystem>

namespace copysim::cli {

/// Makes `run` the baseline, which is a summary or a folder, and returns its summary's path.
/// Nothing changes unless all of it can. Throws if it would replace anything but a baseline.
std::filesystem::path replace_baseline(const std::filesystem::path& baseline,
                                       const std::filesystem::path& run);

}  // namespace copysim::cli
