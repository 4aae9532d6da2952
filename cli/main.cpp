#include <fmt/core.h>

#include "cli/subcommands.h"
#include "cli/supervisor.h"
#include "common/run_environment.h"

namespace copysim::cli {
namespace {

struct Adder {
  std::string_view name;
  Subcommand (*add)(CLI::App&);
};

// clang-format off
constexpr std::array adders{
    Adder{"run", add_run},
    Adder{"check", add_check},
    Adder{"replay", add_replay},
    Adder{"sweep", add_sweep},
    Adder{"report", add_report},
    Adder{"bench", add_bench},
#if !COPYSIM_PASSTHROUGH
    Adder{"calibrate", add_calibrate},
    Adder{"validate", add_validate},
#endif
    Adder{"machines", add_machines},
};
// clang-format on

/// Shows an option's value and default, without the library's notes on validators and exclusions.
class PlainHelp : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_type_size() == 0 || option->get_items_expected_max() == 0) return {};
    const std::string type = option->get_type_name();
    const std::size_t choices = type.find('{');
    return " " +
           (choices == std::string::npos ? type.substr(0, type.find(':')) : type.substr(choices));
  }
  std::string make_option_desc(const CLI::Option* option) const override {
    const std::string usual = option->get_default_str();
    return option->get_description() + (usual.empty() ? "" : " (default: " + usual + ")");
  }
  std::string make_option_usage(const CLI::Option* option) const override {
    const std::string name = option->get_name() + (option->get_expected_max() > 1 ? "..." : "");
    return option->get_required() ? name : "[" + name + "]";
  }
};

int dispatch(int argc, char** argv) {
  CLI::App app("copysim runs GPU programs without a GPU, and says what their copies cost.",
               "copysim");
  app.formatter(std::make_shared<PlainHelp>());
  app.set_version_flag("--version", "copysim " COPYSIM_VERSION);
  app.require_subcommand(0, 1);
  // Setting them all up takes longer than a short program runs.
  const auto is_named = [&](const Adder& adder) { return argc > 1 && adder.name == argv[1]; };
  const bool has_name = std::ranges::any_of(adders, is_named);
  std::vector<Subcommand> subcommands;
  for (const Adder& adder : adders) {
    if (!has_name || is_named(adder)) subcommands.push_back(adder.add(app));
  }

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
  } catch (const copysim::cli::Interrupted& stop) {
    return copysim::cli::Ending{.signal = stop.signal}.shell_status();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "copysim: %s\n", error.what());
    return copysim::run_environment::bad_input_status;
  }
}
