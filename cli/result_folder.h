#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/output_file.h"

namespace copysim::cli {

/// The files of a run's folder, kept from other writers until they are published together.
class ResultFolder {
 public:
  /// `machine_toml` is empty for real devices. Throws at once if a file there is not ours to
  /// replace, or cannot be written.
  ResultFolder(const std::filesystem::path& folder, const std::string& machine_toml);

  std::ostream& trace() { return m_trace.stream(); }
  std::ostream& timeline() { return m_timeline.stream(); }

  /// Not if the trace or the timeline goes to a pipe or a device.
  [[nodiscard]] bool can_restart() const;
  void restart();
  /// Also removes what was made from the earlier run.
  void publish(std::string_view summary_json);

 private:
  void require_own_machine_file() const;

  std::filesystem::path m_folder;
  // Claimed first and published last, so that two runs cannot each hold a part.
  OutputFile m_summary;
  OutputFile m_trace;
  OutputFile m_timeline;
  std::optional<OutputFile> m_machine;
};

}  // namespace copysim::cli
