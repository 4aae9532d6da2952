#include "cli/recorded_run.h"

#include <algorithm>
#include <fstream>

#include "cli/output_file.h"
#include "common/input_error.h"
#include "common/run_environment.h"
#include "model/machine/values.h"

namespace copysim::cli {

namespace fs = std::filesystem;

RecordedRun::RecordedRun(const fs::path& run)
    : trace(is_directory(run) ? run / traces::trace_file : run),
      header(traces::read_header(trace)) {
  if (header.runtime == "device") return;
  machine = MachineOptions{.name = "", .recorded_toml = header.machine_toml};
  if (!header.machine_toml.empty()) return;
  const fs::path beside = absolute(trace).replace_filename(run_environment::machine_file);
  assumes_preset = !exists(beside);
  machine->name = assumes_preset ? header.machine : beside.string();
}

MachineOptions RecordedRun::replay_target(MachineOptions options) const {
  const MachineOptions recorded = machine.value_or(MachineOptions{});
  if (options.name.empty()) options = {recorded.name, options.overrides, recorded.recorded_toml};
  if (options.load().family != machine::Family::amd ||
      recorded.load().family != machine::Family::amd) {
    throw InputError(
        "a VideoCore trace only sums up its DMAs, so replay takes neither such traces nor such "
        "machines; run or sweep the program instead");
  }
  return options;
}

traces::Results read_run(const fs::path& run) {
  traces::Results results = traces::read_results(run);
  if (const std::string& text = results.summary.machine_toml; !text.empty()) {
    results.settings = machine::values_of(MachineOptions{.name = "", .recorded_toml = text}.load());
  }
  return results;
}

bool has_own_machine_file(const fs::path& folder) {
  const fs::path file = folder / run_environment::machine_file;
  if (!is_regular_file(file)) return false;
  try {
    if (kinds::trace.describes(folder / traces::trace_file)) {
      const std::string text = traces::read_header(folder / traces::trace_file).machine_toml;
      std::ifstream in(file);
      if (!text.empty()) return text == std::string(std::istreambuf_iterator<char>(in), {});
    }
    if (!kinds::summary.describes(folder / traces::summary_file)) return false;
    const traces::Results run = traces::read_results(folder / traces::summary_file);
    const machine::Machine loaded = machine::load_machine(absolute(file).string());
    return loaded.name == run.summary.machine &&
           std::ranges::includes(machine::values_of(loaded), run.settings);
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace copysim::cli
