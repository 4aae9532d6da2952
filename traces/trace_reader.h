#pragma once

#include <filesystem>
#include <functional>

#include "traces/events.h"

namespace copysim::traces {

/// Streams a trace to `consume`, one record at a time. Unknown records and fields are skipped.
/// Throws InputError, naming the line, if the file is not a trace that this release can read.
void read_trace(const std::filesystem::path& file,
                const std::function<void(const Event&)>& consume);

}  // namespace copysim::traces
