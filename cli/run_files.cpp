#include "cli/run_files.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "cli/output_file.h"
#include "common/run_environment.h"
#include "model/machine/machine_file.h"
#include "model/machine/values.h"
#include "traces/process_log.h"
#include "traces/results.h"
#include "traces/timeline.h"
#include "traces/trace_writer.h"

namespace copysim::cli {
namespace {

namespace fs = std::filesystem;

/// Few enough that a request to stop is passed on promptly.
constexpr std::size_t records_per_step = 4096;

}  // namespace

/// The results so far.
class RunFiles::Drafts {
 public:
  explicit Drafts(const RunFiles& run) : m_output(run.m_output) {
    add(run.m_header);
    if (!run.m_machine) return;
    m_settings = machine::values_of(*run.m_machine);
    m_machine_file.emplace(m_output / run_environment::machine_file).stream() << run.m_machine_text;
  }

  [[nodiscard]] const fs::path& current_log() const { return m_current_log; }
  [[nodiscard]] bool can_start(std::span<const fs::path> logs) const {
    return !m_log || (!logs.empty() && logs.front() == m_current_log);
  }
  void open(const fs::path& log) {
    m_log.emplace(log);
    m_current_log = log;
  }
  /// Returns whether the current log has more.
  bool read(std::size_t most = std::numeric_limits<std::size_t>::max()) {
    m_log->catch_up();
    for (; most > 0; --most) {
      const traces::Event* event = m_log->next();
      if (event == nullptr) return false;
      add(*event);
    }
    return true;
  }

  traces::Summary publish() {
    m_trace.finish();
    m_timeline.finish();
    m_summary_file.stream() << to_json(
        traces::Results{m_summary.summary(), m_profile.finish(), m_settings});
    const std::array files{&m_trace_file, &m_timeline_file, &m_summary_file};
    for (OutputFile* file : files) file->close();
    if (m_machine_file) {
      m_machine_file->publish();
    } else {
      fs::remove(m_output / run_environment::machine_file);  // An earlier run's would mislead.
    }
    for (OutputFile* file : files) file->publish();
    return m_summary.summary();
  }

 private:
  void add(const traces::Event& event) {
    m_trace.add(event);
    m_timeline.add(event);
    m_summary.add(event);
    m_profile.add(event);
  }

  fs::path m_output;
  fs::path m_current_log;
  std::optional<traces::ProcessLogReader> m_log;
  OutputFile m_trace_file{m_output / traces::trace_file};
  OutputFile m_timeline_file{m_output / "timeline.json"};
  OutputFile m_summary_file{m_output / traces::summary_file};
  std::optional<OutputFile> m_machine_file;
  std::map<std::string, std::string> m_settings;
  traces::TraceWriter m_trace{m_trace_file.stream()};
  traces::TimelineWriter m_timeline{m_timeline_file.stream()};
  traces::SummaryBuilder m_summary;
  traces::ProfileBuilder m_profile;
};

RunFiles::RunFiles(fs::path output, std::optional<machine::Machine> machine,
                   const traces::Header& header)
    : m_output(std::move(output)), m_machine(std::move(machine)), m_header(header) {
  std::error_code error;
  fs::create_directories(m_output, error);
  if (error)
    throw InputError(fmt::format("cannot create {}: {}", m_output.string(), error.message()));
  // No file is opened there yet, since the program would inherit it.
  if (access(m_output.c_str(), W_OK | X_OK) != 0) {
    throw InputError(fmt::format("cannot write {}: {}", m_output.string(), std::strerror(errno)));
  }

  if (!m_machine) return;
  m_machine_text = machine::to_toml(*m_machine);
  write_file(m_work / run_environment::machine_file, m_machine_text);
}

RunFiles::~RunFiles() = default;

bool RunFiles::work_ahead() {
  if (!m_works_ahead) return false;
  try {
    if (!m_drafts) m_drafts = std::make_unique<Drafts>(*this);
    if (m_drafts->current_log().empty()) {
      const std::vector<fs::path> logs = traces::process_logs(m_work.path());
      if (logs.empty()) return false;
      m_drafts->open(logs.front());
    }
    return m_drafts->read(records_per_step);
  } catch (const std::exception&) {
    // The program goes on, and `collect` will meet the same error if it lasts.
    m_drafts.reset();
    m_works_ahead = false;
    return false;
  }
}

traces::Summary RunFiles::collect() {
  std::vector<fs::path> logs = traces::process_logs(m_work.path());
  std::ranges::sort(logs, traces::comes_first_in_trace);
  if (!m_drafts || !m_drafts->can_start(logs)) {
    m_drafts.reset();
    m_drafts = std::make_unique<Drafts>(*this);
  }
  for (const fs::path& log : logs) {
    if (log != m_drafts->current_log()) m_drafts->open(log);
    m_drafts->read();
  }
  return m_drafts->publish();
}

}  // namespace copysim::cli
