#include "cli/bench_command.h"

#include <fmt/core.h>

#include "cli/launch.h"

namespace copysim::cli {

int bench_command(BenchOptions options) {
  bench::Options& measuring = options.measuring;
  if (measuring.csv.empty()) measuring.csv = options.run.output / "bench.csv";
  if (measuring.json.empty()) measuring.json = options.run.output / "bench.json";
  // Simulated times have no noise to average away.
  const bool repeatable = options.run.runtime != "device" && options.run.host_time == "free";
  if (repeatable && !options.has_repeats) measuring.repeats = 1;
  bench::validate(measuring);

  std::vector<std::string>& command = options.run.command;
  command = bench::to_arguments(measuring);
  command.insert(command.begin(),
                 library_directory().parent_path().parent_path() / "bin" / "copysim-bench");
  const int status = run_command(options.run);
  if (status == 0) {
    fmt::print(stderr, "copysim: measurements are in {} and {}\n", measuring.csv.string(),
               measuring.json.string());
  }
  return status;
}

}  // namespace copysim::cli
