#include "cli/shared_options.h"

namespace copysim::cli {

void add_overrides(CLI::App& command, MachineOptions& machine) {
  command.add_option("--set", machine.overrides, "Change one key of the machine; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_machine(CLI::App& command, MachineOptions& machine) {
  command.add_option("-m,--machine", machine.name, "A preset or a machine file")
      ->type_name("MACHINE")
      ->capture_default_str();
  add_overrides(command, machine);
}

void add_run_options(CLI::App& command, RunOptions& options) {
  add_machine(command, options.machine);
  command.add_option("-o,--output", options.output, "Folder for the trace, timeline and summary")
      ->type_name("DIR")
      ->default_str(options.output.string());
  add_choice(command, "--runtime", options.runtime,
             "What answers HSA calls: our runtime, real ROCr on the model, or real GPUs");
  add_choice(command, "--host-time", options.host_time,
             "Whether the program's own computing takes simulated time");
  command.add_flag("--timing-only", options.timing_only,
                   "Skip DMA payloads: huge copies need no memory, and the data is not valid");
}

}  // namespace copysim::cli
