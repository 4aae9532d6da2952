#include "cli/result_folder.h"

#include "cli/recorded_run.h"
#include "common/run_environment.h"

namespace copysim::cli {
namespace {

namespace fs = std::filesystem;

fs::path created(const fs::path& folder) {
  create_folder(folder);
  return folder;
}

}  // namespace

ResultFolder::ResultFolder(const fs::path& folder, const std::string& machine_toml)
    : m_folder(created(folder)),
      m_summary(folder / traces::summary_file, kinds::summary),
      m_trace(folder / traces::trace_file, kinds::trace),
      m_timeline(folder / traces::timeline_file, kinds::timeline) {
  if (machine_toml.empty()) return;
  require_own_machine_file();
  m_machine.emplace(folder / run_environment::machine_file, any_file).stream() << machine_toml;
}

void ResultFolder::require_own_machine_file() const {
  if (has_own_machine_file(m_folder)) return;
  OutputFile::require_replaceable(
      m_folder / run_environment::machine_file,
      {"the unchanged machine of a run", [](std::string_view /*start*/) { return false; }});
}

bool ResultFolder::can_restart() const {
  return !OutputFile::is_stream(m_folder / traces::trace_file) &&
         !OutputFile::is_stream(m_folder / traces::timeline_file);
}

void ResultFolder::restart() {
  m_trace.restart();
  m_timeline.restart();
}

void ResultFolder::publish(std::string_view summary_json) {
  m_summary.stream() << summary_json;
  const std::array files{&m_trace, &m_timeline, &m_summary};
  for (OutputFile* file : files) file->close();
  if (m_machine) {
    require_own_machine_file();
    m_machine->publish();
  } else if (has_own_machine_file(m_folder)) {
    remove_own(m_folder / run_environment::machine_file, any_file);
  }
  remove_outdated_reports(m_folder);
  for (OutputFile* file : files) file->publish();
}

}  // namespace copysim::cli
