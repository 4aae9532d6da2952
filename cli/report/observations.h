#pragma once

#include "cli/report/page.h"
#include "traces/results.h"

namespace copysim::report {

using CopyRow = std::pair<traces::Route, traces::CopyTotals>;

/// The classes of copies, the costliest first.
std::vector<CopyRow> costliest_copies(const traces::Profile& profile);

/// What the costliest copies spend their time on, in words.
Texts observations_of(const traces::Results& run);

}  // namespace copysim::report
