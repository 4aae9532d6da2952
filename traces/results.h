#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "traces/profile.h"
#include "traces/summary.h"

namespace copysim::traces {

inline constexpr const char* trace_file = "trace.jsonl";
inline constexpr const char* timeline_file = "timeline.json";
inline constexpr const char* summary_file = "summary.json";

/// All that summary.json says of a run. The first release wrote only the summary.
struct Results {
  Summary summary;
  std::optional<Profile> profile;
  std::map<std::string, std::string> settings;  ///< The machine's values, by key.
};

/// The text of summary.json.
std::string to_json(const Results& results);

/// `run` is a run's folder, its summary.json or its trace. What is missing is worked out from the
/// folder's trace, if there is one. Throws InputError, naming the file and the cause.
Results read_results(const std::filesystem::path& run);

/// The summary.json of a run that is given in either way.
std::filesystem::path summary_path(const std::filesystem::path& run);

/// What the first line of a trace says. Throws InputError.
Summary read_header(const std::filesystem::path& trace);

}  // namespace copysim::traces
