#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "checker/options/check_options.h"
#include "checker/options/suppressions.h"
#include "cli/machine_options.h"
#include "cli/result_folder.h"
#include "cli/work_folder.h"
#include "traces/summary.h"

namespace copysim::cli {

/// The files of one run: a temporary folder that its processes write to, and the results.
class RunFiles {
 public:
  /// There is no machine for real devices. The header's text must outlast this object. Throws at
  /// once if the results could not be written.
  RunFiles(const std::filesystem::path& output, const std::optional<machine::Machine>& machine,
           const traces::Header& header, const checker::CheckOptions& checks);
  ~RunFiles();
  RunFiles(const RunFiles&) = delete;
  RunFiles& operator=(const RunFiles&) = delete;

  [[nodiscard]] const std::filesystem::path& work_directory() const { return m_work.path(); }

  /// Does a little of `collect`'s work while the program runs, in the hope that the first process
  /// to be seen is the only one. Returns whether there is more to do at once.
  bool work_ahead();
  /// Joins the processes' records into the trace, adds their advice, and derives the timeline and
  /// the summary. A replay gives no `end`, since its logs hold the recorded one.
  traces::Summary collect(const std::optional<traces::End>& end = {});

 private:
  class Drafts;

  std::optional<machine::Machine> m_machine;
  std::string m_machine_text;
  std::map<std::string, std::string> m_settings;
  traces::Header m_header;
  std::optional<checker::Suppressions> m_advice;  ///< Nothing if the run gets none.
  /// Not inside the output folder: a path of another length would shift the program's heap.
  WorkFolder m_work;
  ResultFolder m_results;
  std::unique_ptr<Drafts> m_drafts;
  bool m_works_ahead = m_results.can_restart();
};

/// Throws InputError if the results would change the file that `-m` names.
void require_machine_kept(const std::filesystem::path& output, const MachineOptions& options);

}  // namespace copysim::cli
