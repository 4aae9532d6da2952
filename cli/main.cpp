#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "cli/bench_command.h"
#include "cli/machines_command.h"
#include "cli/run_command.h"
#include "common/run_environment.h"

namespace copysim::cli {
namespace {

void add_overrides(CLI::App& command, MachineOptions& machine) {
  command.add_option("--set", machine.overrides, "Change one key of the machine; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_machine(CLI::App& command, MachineOptions& machine) {
  command.add_option("-m,--machine", machine.name, "A preset or a machine file")
      ->type_name("MACHINE")
      ->capture_default_str();
  add_overrides(command, machine);
}

/// What `run` and `bench` have in common.
void add_run_options(CLI::App& command, RunOptions& options) {
  add_machine(command, options.machine);
  command.add_option("-o,--output", options.output, "Folder for the trace, timeline and summary")
      ->type_name("DIR")
      ->default_str(options.output.string());
  command
      .add_option("--runtime", options.runtime,
                  "What answers HSA calls: our runtime, real ROCr on the model, or real GPUs")
      ->check(CLI::IsMember({"shim", "rocr", "device"}))
      ->capture_default_str();
  command
      .add_option("--host-time", options.host_time,
                  "Whether the program's own computing takes simulated time")
      ->check(CLI::IsMember({"free", "measured"}))
      ->capture_default_str();
}

CLI::App* add_run(CLI::App& app, RunOptions& options) {
  CLI::App* run =
      app.add_subcommand("run", "Run a program on a simulated machine, and profile its copies");
  add_run_options(*run, options);
  run->add_option("program", options.command, "The program and its arguments, after --")
      ->required();
  run->positionals_at_end();
  run->footer(
      "Exit status: 3 after a fault, hang or unsupported feature; 2 for bad usage or input;\n"
      "otherwise the program's own.");
  return run;
}

CLI::App* add_bench(CLI::App& app, BenchOptions& options) {
  CLI::App* command =
      app.add_subcommand("bench", "Measure a machine's copy paths and the copy engine's modes");
  add_run_options(*command, options.run);
  bench::add_options(*command, options.measuring);
  command->callback(
      [command, &options] { options.has_repeats = command->count("--repeats") != 0; });
  command->footer(
      "The rows go to DIR/bench.csv and DIR/bench.json, unless --csv or --json says otherwise.\n"
      "Exit status: 3 after wrong data or a finding; 2 for bad input or a failed HSA call.");
  return command;
}

int dispatch(int argc, char** argv) {
  CLI::App app("copysim runs GPU programs without a GPU, and says what their copies cost.",
               "copysim");
  app.set_version_flag("--version", "copysim " COPYSIM_VERSION);
  app.require_subcommand(0, 1);

  RunOptions run_options;
  const CLI::App* run = add_run(app, run_options);

  BenchOptions bench_options;
  const CLI::App* bench = add_bench(app, bench_options);

  MachineOptions shown;
  CLI::App* machines =
      app.add_subcommand("machines", "List the presets, or print one machine as a file");
  machines->add_option("machine", shown.name, "A preset or a machine file")->type_name("MACHINE");
  add_overrides(*machines, shown);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : run_environment::bad_input_status;
  }
  if (*run) return run_command(run_options);
  if (*bench) return bench_command(bench_options);
  if (*machines) {
    return machines_command(shown, machines->count("machine") != 0 || !shown.overrides.empty());
  }
  fmt::print(stderr, "{}", app.help());
  return run_environment::bad_input_status;
}

}  // namespace
}  // namespace copysim::cli

int main(int argc, char** argv) {
  try {
    return copysim::cli::dispatch(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "copysim: %s\n", error.what());
    return copysim::run_environment::bad_input_status;
  }
}
