#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/command.h"
#include "traces/results.h"

namespace copysim::testing {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

inline Words joined(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Words workload(const Words& arguments) {
  return joined({test_program("copy_workloads")}, arguments);
}
inline Words pattern(const Words& arguments) {
  return joined({COPYSIM_EXAMPLES "/copy_patterns"}, arguments);
}
inline std::string reference(const std::string& name) {
  return COPYSIM_SOURCES "/traces/reference/" + name;
}

/// A finished command that must have succeeded, with the folder of its results.
struct Produced : Copysim {
  Produced(const std::string& subcommand, const Words& arguments, const Words& environment = {})
      : Copysim(joined({subcommand, "-o", "results"}, arguments), environment) {
    EXPECT_EQ(status, 0) << err;
  }

  [[nodiscard]] traces::Results results() const { return traces::read_results(path); }
  [[nodiscard]] double total_ns() const {
    return static_cast<double>(results().summary.simulated.count());
  }
  [[nodiscard]] nlohmann::json json(const std::string& name) const {
    return nlohmann::json::parse(read_file(path + '/' + name));
  }

  std::string path = folder / "results";
};

inline Produced record(const Words& program, const Words& options = {},
                       const Words& environment = {}) {
  return {"run", joined(joined(options, {"--"}), program), environment};
}

inline Produced replay(const std::string& run, const Words& options = {}) {
  return {"replay", joined({run}, options)};
}

inline std::string report_of(const Words& inputs) {
  return read_file(Produced("report", inputs).path);
}

/// Runs a shell script, in which $0 is the command and $1 onwards are `arguments`.
inline Command script(const std::string& text, const Words& arguments = {},
                      const Words& environment = {}) {
  return Command(joined({"sh", "-c", text, copysim_command()}, arguments), environment);
}

inline Words names_in(const std::filesystem::path& folder) {
  Words names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

inline const Words run_files{"machine.toml", "summary.json", "timeline.json", "trace.jsonl"};

inline void expect_refusal(const Words& arguments, const std::string& phrase) {
  const Copysim command(arguments);
  EXPECT_EQ(command.status, 2) << command.out << command.err;
  EXPECT_THAT(command.err, HasSubstr(phrase));
}

}  // namespace copysim::testing
