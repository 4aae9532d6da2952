#include <fmt/core.h>

#include <fstream>

#include "cli/check/formats.h"
#include "cli/output_file.h"
#include "cli/subcommands.h"
#include "common/run_environment.h"

namespace copysim::cli {
namespace {

struct CheckOptions {
  std::filesystem::path baseline;
  std::filesystem::path current;
  std::vector<std::string> tolerances;
  bool updates = false;
  bool takes_any_machine = false;
  std::string name = "copysim";
  std::filesystem::path junit;
  std::filesystem::path markdown;
  std::filesystem::path benchmark;
};

void copy_whole(const std::filesystem::path& from, const std::filesystem::path& to) {
  OutputFile file(to);
  file.stream() << std::ifstream(from).rdbuf();
  file.publish();
}

int update_baseline(const CheckOptions& options, const traces::Results& current) {
  namespace fs = std::filesystem;
  if (current.summary.failed()) {
    fmt::print(stderr, "copysim: {} has findings, so the baseline stays as it was\n",
               options.current.string());
    return run_environment::finding_status;
  }
  if (options.baseline.extension() != ".json" && !fs::exists(options.baseline)) {
    fs::create_directories(options.baseline);
  }
  const fs::path file = traces::summary_path(options.baseline);
  if (file.extension() == ".jsonl")
    throw InputError("--update replaces a folder or a summary, not a trace");
  // Only a baseline is replaced, so that a slip of the hand loses nothing else.
  if (fs::exists(file)) static_cast<void>(traces::read_results(file));
  fs::create_directories(fs::absolute(file).parent_path());
  // A baseline that is a whole run stays one.
  for (const char* name : {traces::trace_file, "timeline.json", run_environment::machine_file}) {
    if (!fs::exists(options.baseline / name)) continue;
    const fs::path fresh = traces::summary_path(options.current).replace_filename(name);
    if (!fs::exists(fresh)) throw InputError(fmt::format("{} is missing", fresh.string()));
    copy_whole(fresh, options.baseline / name);
  }
  const fs::path summary = traces::summary_path(options.current);
  if (summary.extension() == ".jsonl" || !fs::exists(summary)) {
    write_file(file, to_json(current));
  } else {
    copy_whole(summary, file);
  }
  fmt::print("copysim check: {} is the new baseline\n", file.string());
  return 0;
}

int run_check(const CheckOptions& options) {
  const check::Tolerances tolerances = check::parse_tolerances(options.tolerances);
  const traces::Results current = traces::read_results(options.current);
  if (current.summary.processes == 0) {
    throw InputError(fmt::format("no process opened a GPU in {}, so there is nothing to check",
                                 options.current.string()));
  }
  if (options.updates) return update_baseline(options, current);

  const std::string update = fmt::format("`copysim check --update {} {}`",
                                         options.baseline.string(), options.current.string());
  if (!std::filesystem::exists(options.baseline)) {
    throw InputError(
        fmt::format("there is no baseline {}; {} makes it", options.baseline.string(), update));
  }
  const traces::Results baseline = traces::read_results(options.baseline);
  if (const auto mismatch = check::model_mismatch(baseline, current)) {
    throw InputError(
        fmt::format("{}, so their times cannot be compared. Run the baseline's code again with "
                    "this release, or "
                    "take this run as the baseline with {}",
                    *mismatch, update));
  }
  if (const auto mismatch = check::machine_mismatch(baseline, current);
      mismatch && !options.takes_any_machine) {
    throw InputError(fmt::format(
        "{}. Run on the baseline's machine, compare anyway with --any-machine, or take this run as "
        "the baseline with {}",
        *mismatch, update));
  }

  const check::Comparison comparison = check::compare(baseline, current, tolerances);
  if (!options.junit.empty()) write_file(options.junit, to_junit(comparison, options.name));
  if (!options.markdown.empty())
    write_file(options.markdown, to_markdown(comparison, options.name));
  if (!options.benchmark.empty()) {
    write_file(options.benchmark, to_benchmark_json(comparison, options.name));
  }
  fmt::print("{}", to_text(comparison));
  if (current.summary.failed()) return run_environment::finding_status;
  return comparison.regressed() ? 1 : 0;
}

}  // namespace

Subcommand add_check(CLI::App& app) {
  const auto options = std::make_shared<CheckOptions>();
  CLI::App* command =
      app.add_subcommand("check", "Compare a run with a baseline, and say what got slower");
  command->add_option("baseline", options->baseline, "A run's folder or its summary.json")
      ->type_name("BASELINE")
      ->required();
  command->add_option("current", options->current, "The same, for the run to check")
      ->type_name("CURRENT")
      ->required();
  command
      ->add_option(
          "--tolerance", options->tolerances,
          "How much count, bytes, busy and total may each rise (default: 1). METRIC=PERCENT "
          "sets one, or gates host or queued too; METRIC=off drops one")
      ->type_name("PERCENT")
      ->allow_extra_args(false);
  command->add_flag("--update", options->updates, "Make the run the baseline");
  command->add_flag("--any-machine", options->takes_any_machine,
                    "Compare runs on different machines");
  command->add_option("--name", options->name, "What the files below call this check");
  const auto add_file = [&](const char* name, std::filesystem::path& file, const char* help) {
    command->add_option(name, file, help)->type_name("FILE");
  };
  add_file("--junit", options->junit, "Write JUnit XML");
  add_file("--markdown", options->markdown, "Write Markdown");
  add_file("--benchmark-json", options->benchmark, "Write JSON for github-action-benchmark");
  command->footer(
      "Exit status: 1 for a regression; 3 if the run has a finding; 2 for bad input, or a "
      "baseline\n"
      "from another machine or model version.");
  return {command, [options] { return run_check(*options); }};
}

}  // namespace copysim::cli
