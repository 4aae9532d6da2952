#pragma once

#include <filesystem>
#include <optional>

#include "cli/machine_options.h"
#include "traces/results.h"

namespace copysim::cli {

/// A trace, with the machine that it was recorded on.
struct RecordedRun {
  /// `run` is a run's folder or a trace. Throws InputError.
  explicit RecordedRun(const std::filesystem::path& run);

  /// `options`, with the recorded machine if they name none. Throws InputError if the trace cannot
  /// be replayed there.
  [[nodiscard]] MachineOptions replay_target(MachineOptions options) const;

  std::filesystem::path trace;
  traces::Summary header;
  /// Nothing for real devices. Traces of earlier releases do not carry it: there it is the file
  /// beside them, or else the preset of its name.
  std::optional<MachineOptions> machine;
  bool assumes_preset = false;
};

/// As `traces::read_results`, with the machine's settings even where the run is given as a trace.
traces::Results read_run(const std::filesystem::path& run);

/// Whether a folder's machine.toml is as the run there left it. One that a user made from
/// `copysim machines` looks no different.
bool has_own_machine_file(const std::filesystem::path& folder);

}  // namespace copysim::cli
