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

  /// The machine that `options` name, or if they name none the recorded one. Throws InputError if
  /// the trace cannot be replayed there.
  [[nodiscard]] machine::Machine replay_target(const MachineOptions& options) const;

  std::filesystem::path trace;
  traces::Summary header;
  /// A file or a preset. Nothing for real devices.
  std::optional<std::string> machine_file;
};

}  // namespace copysim::cli
