#include "cli/run_command.h"

#include <fmt/core.h>

#include <cstring>

#include "cli/launch.h"
#include "cli/run_files.h"
#include "cli/supervisor.h"
#include "common/run_environment.h"

namespace copysim::cli {

int run_command(const RunOptions& options) {
  const machine::Machine machine = options.machine.load();
  const RunFiles files(options.output, machine::to_toml(machine));
  const Ending ending =
      supervise(options.command, program_environment(options, files.work_directory()));
  const traces::Summary summary =
      files.collect({.machine = machine.name, .runtime = options.runtime});

  if (ending.signal != 0) {
    fmt::print(stderr, "copysim: {} was ended by signal {} ({})\n", options.command.front(),
               ending.signal, strsignal(ending.signal));
  }
  fmt::print(stderr, "{}copysim: trace, timeline and summary are in {}\n", to_table(summary),
             options.output.string());
  return summary.failed() ? run_environment::finding_status : ending.shell_status();
}

}  // namespace copysim::cli
