#include "cli/baseline.h"

#include <fmt/core.h>

#include <fstream>
#include <list>

#include "cli/output_file.h"
#include "cli/recorded_run.h"
#include "common/input_error.h"
#include "common/run_environment.h"

namespace copysim::cli {

namespace fs = std::filesystem;

fs::path replace_baseline(const fs::path& baseline, const fs::path& run) {
  if (baseline.extension() != ".json" && !exists(baseline)) create_folder(baseline);
  fs::path file = traces::summary_path(baseline);
  if (file.extension() == ".jsonl")
    throw InputError("--update replaces a folder or a summary, not a trace");
  // A committed baseline may have been through a formatter, so it is known by reading it.
  if (!OutputFile::is_stream(file) && exists(file) && file_size(file) != 0) {
    static_cast<void>(traces::read_results(file));
  }
  create_folder(absolute(file).parent_path());

  OutputFile summary(file, any_file);
  const fs::path source = traces::summary_path(run);
  if (source.extension() == ".jsonl" || !exists(source)) {
    summary.stream() << to_json(read_run(run));
  } else {
    summary.stream() << std::ifstream(source).rdbuf();
  }
  summary.close();

  // A baseline that is a whole run stays one. Other files of these names are not the baseline's.
  std::list<OutputFile> others;
  for (const auto& [name, is_own] :
       {std::pair{traces::trace_file, kinds::trace.describes(baseline / traces::trace_file)},
        {traces::timeline_file, kinds::timeline.describes(baseline / traces::timeline_file)},
        {run_environment::machine_file, has_own_machine_file(baseline)}}) {
    if (!is_own) continue;
    const fs::path fresh = fs::path{source}.replace_filename(name);
    if (!exists(fresh)) throw InputError(fmt::format("{} is missing", fresh.string()));
    others.emplace_back(baseline / name, any_file).stream() << std::ifstream(fresh).rdbuf();
    others.back().close();
  }
  if (is_directory(baseline)) remove_own(baseline / "report.html", kinds::report);
  for (OutputFile& other : others) other.publish();
  summary.publish();
  return file;
}

}  // namespace copysim::cli
