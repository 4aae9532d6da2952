#pragma once

#include <string>
#include <vector>

#include "traces/site_totals.h"

namespace copysim::check {

/// Says which source lines take longer than in the baseline, the greatest rise first.
std::vector<std::string> slower_lines(const std::vector<traces::SiteTotals>& baseline,
                                      const std::vector<traces::SiteTotals>& current);

}  // namespace copysim::check
