#include "cli/run_files.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "cli/output_file.h"
#include "common/run_environment.h"
#include "model/machine/machine_file.h"
#include "model/machine/values.h"
#include "traces/results.h"
#include "traces/timeline.h"
#include "traces/trace_reader.h"
#include "traces/trace_writer.h"

namespace copysim::cli {
namespace {

namespace fs = std::filesystem;

/// Process ids and start times differ between runs, so the contents decide the order.
std::vector<fs::path> process_traces(const fs::path& directory) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    if (entry.path().extension() == run_environment::process_trace_suffix) files.push_back(entry);
  }
  std::ranges::sort(files, [](const fs::path& a, const fs::path& b) {
    std::ifstream first(a);
    std::ifstream second(b);
    using Reader = std::istreambuf_iterator<char>;
    return std::lexicographical_compare(Reader{first}, Reader{}, Reader{second}, Reader{});
  });
  return files;
}

/// What follows the last newline is padding, and perhaps a record that a crash cut short.
void append_whole_lines(const fs::path& file, std::ostream& out) {
  std::ifstream in(file);
  std::string block(1 << 18, '\0');
  std::string unfinished;
  for (bool more = true; more;) {
    in.read(block.data(), std::ssize(block));
    std::string_view text(block.data(), in.gcount());
    text = text.substr(0, text.find('\0'));
    more = text.size() == block.size();
    if (const std::size_t last = text.rfind('\n'); last != std::string_view::npos) {
      out << std::exchange(unfinished, {}) << text.substr(0, last + 1);
      text.remove_prefix(last + 1);
    }
    unfinished += text;
  }
}

}  // namespace

RunFiles::RunFiles(fs::path output, std::string machine_file)
    : m_output(std::move(output)), m_machine_file(std::move(machine_file)) {
  std::error_code error;
  fs::create_directories(m_output, error);
  if (error)
    throw InputError(fmt::format("cannot create {}: {}", m_output.string(), error.message()));
  const OutputFile trial(m_output / "trace.jsonl");

  // Not inside the output folder: a path of another length would shift the program's heap.
  std::string work = fs::absolute(fs::temp_directory_path() / "copysim-XXXXXX");
  if (mkdtemp(work.data()) == nullptr) {
    throw InputError(fmt::format("cannot create {}: {}", work, std::strerror(errno)));
  }
  m_work = work;
  write_file(m_work / run_environment::machine_file, m_machine_file);
}

RunFiles::~RunFiles() {
  std::error_code ignored;
  fs::remove_all(m_work, ignored);
}

traces::Summary RunFiles::collect(const traces::Header& header) const {
  OutputFile trace(m_output / "trace.jsonl");
  trace.stream() << traces::LineWriter{}.line(header);
  for (const fs::path& file : process_traces(m_work)) append_whole_lines(file, trace.stream());

  OutputFile timeline_file(m_output / "timeline.json");
  traces::TimelineWriter timeline(timeline_file.stream());
  traces::SummaryBuilder builder;
  traces::ProfileBuilder profile;
  traces::read_trace(trace.close(), [&](const traces::Event& event) {
    builder.add(event);
    profile.add(event);
    timeline.add(event);
  });
  timeline.finish();

  trace.publish();
  timeline_file.publish();
  traces::Results results{builder.summary(), profile.finish()};
  if (m_machine_file.empty()) {
    fs::remove(m_output / run_environment::machine_file);  // An earlier run's would mislead.
  } else {
    const fs::path machine = fs::absolute(m_output / run_environment::machine_file);
    write_file(machine, m_machine_file);
    results.settings = machine::values_of(machine::load_machine(machine.string()));
  }
  write_file(m_output / traces::summary_file, to_json(results));
  return builder.summary();
}

}  // namespace copysim::cli
