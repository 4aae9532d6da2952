#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "cli/baseline.h"
#include "cli/check/formats.h"
#include "cli/output_file.h"
#include "cli/recorded_run.h"
#include "cli/subcommands.h"
#include "common/input_error.h"
#include "common/run_environment.h"

namespace copysim::cli {
namespace {

struct CheckOptions {
  std::filesystem::path baseline;
  std::filesystem::path current;
  std::vector<std::string> tolerances;
  std::optional<std::string> range;
  bool updates = false;
  bool takes_any_machine = false;
  std::string name = "copysim";
  std::filesystem::path junit;
  std::filesystem::path markdown;
  std::filesystem::path benchmark;
};

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view{"/._-+,:@"}.find(c) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? R"('\'')" : std::string{c};
  return word + '\'';
}

std::string update_command(const CheckOptions& options) {
  return fmt::format("`copysim check --update {} {}`", shell_word(options.baseline),
                     shell_word(options.current));
}

int update_baseline(const CheckOptions& options, const traces::Summary& current) {
  const std::optional<std::string> flaw =
      current.failed() ? "the run has findings" : check::incompleteness("run", current);
  if (flaw) {
    fmt::print(stderr, "copysim: the baseline stays as it was, since {}\n", *flaw);
    return run_environment::finding_status;
  }
  fmt::print("copysim check: {} is the new baseline\n",
             replace_baseline(options.baseline, options.current).string());
  return 0;
}

traces::Results read_baseline(const CheckOptions& options, const traces::Results& current) {
  if (!std::filesystem::exists(options.baseline)) {
    throw InputError(fmt::format("there is no baseline {}; {} makes it", options.baseline.string(),
                                 update_command(options)));
  }
  traces::Results baseline = read_run(options.baseline);
  if (options.range) {
    try {
      baseline = check::within_range(baseline, *options.range, "baseline");
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}. {} takes this run as the baseline", error.what(),
                                   update_command(options)));
    }
  }
  // Presets change with the model, and no times are compared then anyway.
  if (options.takes_any_machine || baseline.summary.model != current.summary.model) return baseline;
  if (const auto mismatch = check::machine_mismatch(baseline, current)) {
    throw InputError(fmt::format(
        "{}. Run on the baseline's machine, compare anyway with --any-machine, or take this run as "
        "the baseline with {}",
        *mismatch, update_command(options)));
  }
  return baseline;
}

void write_outputs(const CheckOptions& options, const check::Comparison& comparison) {
  std::list<OutputFile> files;
  const auto add = [&](const std::filesystem::path& path, const FileKind& kind, auto format) {
    if (path.empty()) return;
    files.emplace_back(path, kind).stream() << format(comparison, options.name);
    files.back().close();
  };
  add(options.junit, kinds::junit, check::to_junit);
  add(options.markdown, kinds::markdown, check::to_markdown);
  add(options.benchmark, kinds::benchmark, check::to_benchmark_json);
  for (OutputFile& file : files) file.publish();
}

int run_check(const CheckOptions& options) {
  const check::Tolerances tolerances = check::parse_tolerances(options.tolerances);
  traces::Results current = read_run(options.current);
  const bool is_complete = current.summary.is_complete();
  if (is_complete && current.summary.processes == 0) {
    throw InputError(fmt::format("no process opened a GPU in {}, so there is nothing to check",
                                 options.current.string()));
  }
  if (options.range) current = check::within_range(current, *options.range, "run");
  if (options.updates) return update_baseline(options, current.summary);

  traces::Results baseline;
  try {
    baseline = read_baseline(options, current);
  } catch (const InputError&) {
    // No baseline would help an incomplete run, and --update would refuse it.
    if (is_complete) throw;
    fmt::print(stderr, "copysim: {}\n", *check::incompleteness("run", current.summary));
    return run_environment::finding_status;
  }
  const bool is_sound = is_complete && !current.summary.failed();
  check::Comparison comparison = check::compare(baseline, current, tolerances);
  comparison.range = options.range;
  const std::string remedy = update_command(options) + " takes this run as the baseline";
  if (comparison.obstacle && is_sound) comparison.notes.push_back(remedy);
  write_outputs(options, comparison);
  fmt::print("{}", to_text(comparison));
  std::fflush(stdout);
  if (comparison.obstacle) {
    fmt::print(stderr, "copysim: {}{}\n", *comparison.obstacle, is_sound ? ". " + remedy : "");
  }
  if (!is_sound) return run_environment::finding_status;
  if (comparison.regressed()) return 1;
  return comparison.obstacle ? run_environment::bad_input_status : 0;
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
          "How much total and copying may each rise (default: 1). METRIC=PERCENT sets one, or "
          "gates count, bytes, busy, host or queued too; METRIC=off drops one")
      ->type_name("PERCENT")
      ->allow_extra_args(false);
  command->add_option("--range", options->range, "Compare only the roctx ranges of this name")
      ->type_name("NAME");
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
      "Exit status: 1 for a regression; 3 if the run is incomplete or has a finding; 2 for bad\n"
      "input, or a baseline from another machine or model version.");
  return {command, [options] { return run_check(*options); }};
}

}  // namespace copysim::cli
