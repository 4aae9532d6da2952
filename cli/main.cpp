#include <fmt/core.h>

#include "cli/subcommands.h"
#include "common/run_environment.h"

namespace copysim::cli {
namespace {

int dispatch(int argc, char** argv) {
  CLI::App app("copysim runs GPU programs without a GPU, and says what their copies cost.",
               "copysim");
  app.set_version_flag("--version", "copysim " COPYSIM_VERSION);
  app.require_subcommand(0, 1);
  const std::vector<Subcommand> subcommands = {
    add_run(app),
    add_check(app),
    add_replay(app),
    add_sweep(app),
    add_report(app),
    add_bench(app),
#if !COPYSIM_PASSTHROUGH
    add_calibrate(app),
    add_validate(app),
#endif
    add_machines(app),
  };

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : run_environment::bad_input_status;
  }
  for (const Subcommand& subcommand : subcommands) {
    if (subcommand.parser->parsed()) return subcommand.run();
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
