#include <fmt/core.h>

#include <list>

#include "cli/output_file.h"
#include "cli/recorded_run.h"
#include "cli/report/pages.h"
#include "cli/subcommands.h"
#include "traces/rocprof.h"
#include "traces/trace_reader.h"

namespace copysim::cli {
namespace {

struct ReportOptions {
  std::vector<std::filesystem::path> inputs;
  std::filesystem::path output;
  std::vector<std::string> tolerances;
  std::filesystem::path rocprof;
};

/// rocprofv3 names its files after a process's id, and these after its place in the trace.
void export_for_rocprof(const RecordedRun& run, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  const std::uint32_t cpus =
      run.machine_file ? machine::load_machine(*run.machine_file).host.sockets : 1;
  std::list<OutputFile> files;
  std::optional<traces::RocprofWriter> writer;
  const auto open = [&](std::string_view kind) -> std::ostream& {
    if (!files.empty()) files.back().close();
    return files
        .emplace_back(folder / fmt::format("{}_memory_copy_{}.csv", files.size() / 2 + 1, kind))
        .stream();
  };
  traces::read_trace(run.trace, [&](const traces::Event& event) {
    if (std::holds_alternative<traces::Process>(event)) {
      if (writer) writer->write_statistics(open("stats"));
      writer.emplace(open("trace"), cpus);
    }
    if (writer) writer->add(event);
  });
  if (writer) writer->write_statistics(open("stats"));
  for (OutputFile& file : files) file.publish();
  fmt::print(stderr, "copysim: {} CSV files are in {}\n", files.size(), folder.string());
}

int run_report(const ReportOptions& options) {
  const check::Tolerances tolerances = check::parse_tolerances(options.tolerances);
  const std::filesystem::path& input = options.inputs.back();
  const bool is_folder = std::filesystem::is_directory(input);
  const std::filesystem::path sweep = is_folder ? input / "sweep.json" : input;
  std::string page;
  if (options.inputs.size() == 2) {
    page = report::comparison_page(options.inputs.front(), input, tolerances);
  } else if (sweep.filename() == "sweep.json" && std::filesystem::exists(sweep)) {
    page = report::sweep_page(sweep);
  } else {
    page = report::run_page(input);
  }
  if (!options.rocprof.empty()) {
    const bool is_summary = !is_folder && input.extension() == ".json";
    export_for_rocprof(RecordedRun(is_summary ? absolute(input).parent_path() : input),
                       options.rocprof);
  }
  std::filesystem::path output = options.output;
  if (output.empty()) output = is_folder ? input : absolute(input).parent_path();
  if (std::filesystem::is_directory(output)) output /= "report.html";
  write_file(output, page);
  fmt::print(stderr, "copysim: the report is {}\n", output.string());
  return 0;
}

}  // namespace

Subcommand add_report(CLI::App& app) {
  const auto options = std::make_shared<ReportOptions>();
  CLI::App* command =
      app.add_subcommand("report", "Make one HTML page about a run, a comparison or a sweep");
  command
      ->add_option("results", options->inputs,
                   "A run's or a sweep's folder; or a baseline and a run, as for check")
      ->type_name("DIR")
      ->expected(1, 2)
      ->required();
  command
      ->add_option("-o,--output", options->output,
                   "The page (default: report.html in the last DIR)")
      ->type_name("FILE");
  command->add_option("--tolerance", options->tolerances, "For a comparison, as for check")
      ->type_name("PERCENT")
      ->allow_extra_args(false);
  command
      ->add_option("--rocprofv3", options->rocprof,
                   "Also write rocprofv3's copy trace and statistics here")
      ->type_name("DIR");
  return {command, [options] { return run_report(*options); }};
}

}  // namespace copysim::cli
