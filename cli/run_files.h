#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "common/scratch_folder.h"
#include "model/machine/machine.h"
#include "traces/summary.h"

namespace copysim::cli {

/// The files of one run: a temporary folder that its processes write to, and the results.
class RunFiles {
 public:
  /// There is no machine for real devices. The header's text must outlast this object. Throws at
  /// once if the results could not be written.
  RunFiles(std::filesystem::path output, std::optional<machine::Machine> machine,
           const traces::Header& header);
  ~RunFiles();
  RunFiles(const RunFiles&) = delete;
  RunFiles& operator=(const RunFiles&) = delete;

  [[nodiscard]] const std::filesystem::path& work_directory() const { return m_work.path(); }

  /// Does a little of `collect`'s work while the program runs, in the hope that the first process
  /// to be seen is the only one. Returns whether there is more to do at once.
  bool work_ahead();
  /// Joins the processes' records into the trace, and derives the timeline and the summary.
  traces::Summary collect();

 private:
  class Drafts;

  std::filesystem::path m_output;
  std::optional<machine::Machine> m_machine;
  std::string m_machine_text;
  traces::Header m_header;
  /// Not inside the output folder: a path of another length would shift the program's heap.
  ScratchFolder m_work;
  std::unique_ptr<Drafts> m_drafts;
  bool m_works_ahead = true;
};

}  // namespace copysim::cli
