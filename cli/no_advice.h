#pragma once

namespace copysim::cli {

/// Set by a sweep for its jobs, which look for hazards but have no use for advice.
inline constexpr const char* no_advice_variable = "COPYSIM_NO_ADVICE";

}  // namespace copysim::cli
