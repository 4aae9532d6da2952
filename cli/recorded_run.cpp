#include "cli/recorded_run.h"

#include "common/input_error.h"
#include "common/run_environment.h"

namespace copysim::cli {

RecordedRun::RecordedRun(const std::filesystem::path& run)
    : trace(std::filesystem::is_directory(run) ? run / traces::trace_file : run),
      header(traces::read_header(trace)) {
  if (header.runtime == "device") return;
  const auto beside =
      std::filesystem::absolute(trace).replace_filename(run_environment::machine_file);
  machine_file = std::filesystem::exists(beside) ? beside.string() : header.machine;
}

machine::Machine RecordedRun::replay_target(const MachineOptions& options) const {
  const std::string recorded = machine_file.value_or(std::string{machine::default_preset});
  machine::Machine target =
      machine::load_machine(options.name.empty() ? recorded : options.name, options.overrides);
  if (target.family != machine::Family::amd ||
      machine::load_machine(recorded).family != machine::Family::amd) {
    throw InputError(
        "a VideoCore trace only sums up its DMAs, so replay takes neither such traces nor such "
        "machines; run or sweep the program instead");
  }
  return target;
}

}  // namespace copysim::cli
