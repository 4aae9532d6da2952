#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "advisor/survey.h"
#include "checker/options/check_options.h"
#include "model/machine/machine.h"

namespace copysim::cli {

/// The suppressions to give advice under, or nothing if the run gets none. There is no machine for
/// real devices. Call it before the program starts: it takes `no_advice_variable` out of its way.
std::optional<checker::Suppressions> advice_settings(
    const checker::CheckOptions& checks, const std::optional<machine::Machine>& machine);

/// The messages of the advice for one process, whose log is in the run's work folder. If they
/// cannot be worked out, this says so on standard error, and the run's other results stand.
std::vector<std::string> find_advice(const advisor::Suspicions& suspicions,
                                     const std::filesystem::path& log, bool is_only_process);

}  // namespace copysim::cli
