#pragma once

#include "cli/report/page.h"
#include "traces/summary.h"

/// The parts of a page that speak of the program's source. A run without sites gets none.
namespace copysim::report {

void add_source_lines(Page& page, const traces::Summary& summary);
void add_critical_path(Page& page, const traces::Summary& summary);
void add_ranges(Page& page, const traces::Summary& summary);

}  // namespace copysim::report
