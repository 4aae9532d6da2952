#pragma once

#include "events/program_records.h"

namespace copysim::hip {

/// The line of the Python script that the calling thread is running, if it is running one. Lines in
/// installed packages give way to the script's own. The text lasts as long as that call.
std::optional<events::SourceLine> python_line();

}  // namespace copysim::hip
