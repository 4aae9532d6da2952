#pragma once

#include <filesystem>
#include <string>

#include "traces/summary.h"

namespace copysim::cli {

/// The files of one run: a temporary folder that its processes write to, and the results.
class RunFiles {
 public:
  /// `machine_file` is empty for real devices. Throws InputError at once if the results could not
  /// be written.
  RunFiles(std::filesystem::path output, std::string machine_file);
  ~RunFiles();
  RunFiles(const RunFiles&) = delete;
  RunFiles& operator=(const RunFiles&) = delete;

  [[nodiscard]] const std::filesystem::path& work_directory() const { return m_work; }

  /// Joins the processes' traces, and derives the timeline and the summary from them.
  [[nodiscard]] traces::Summary collect(const traces::Header& header) const;

 private:
  std::filesystem::path m_output;
  std::string m_machine_file;
  std::filesystem::path m_work;
};

}  // namespace copysim::cli
