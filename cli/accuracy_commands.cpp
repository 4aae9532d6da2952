#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>

#include "cli/accuracy/comparison.h"
#include "cli/accuracy/data_files.h"
#include "cli/accuracy/fit.h"
#include "cli/accuracy/leave_out.h"
#include "cli/launch.h"
#include "cli/output_file.h"
#include "cli/shared_options.h"
#include "cli/subcommands.h"
#include "common/input_error.h"

namespace copysim::cli {
namespace {

using accuracy::Dataset;
using accuracy::Measurement;

struct DataOptions {
  std::vector<std::filesystem::path> files;
  MachineOptions machine{.name = ""};
  std::uint64_t matrix_size = accuracy::ReadOptions{}.matrix_size.count();
  std::uint64_t largest = (16_MiB).count();

  void add_to(CLI::App& command) {
    command.add_option("data,--data", files, "Measurements: CSV, a log, a trace or a run's folder")
        ->type_name("FILE")
        ->required();
    add_machine(command, machine);
    const auto add_size = [&](const char* name, std::uint64_t& size, Bytes least,
                              const char* help) {
      command.add_option(name, size, help)
          ->transform(CLI::AsSizeValue(false).description(""))
          ->check(CLI::Range(least.count(), accuracy::largest_measurement.count()).description(""))
          ->type_name("SIZE");
    };
    add_size("--matrix-size", matrix_size, 1_B, "What a log's matrices copied (default: 64M)");
    add_size("--largest", largest, 4_MiB,
             "Larger copies by a GPU are extended from this size and half of it (default: 16M)");
  }

  void require_kept(const std::filesystem::path& output) const {
    for (const std::filesystem::path& file : files) {
      require_distinct(output, accuracy::data_file(file));
    }
  }

  [[nodiscard]] Dataset read() const {
    accuracy::ReadOptions options{.overrides = machine.overrides,
                                  .matrix_size = Bytes{matrix_size}};
    if (!machine.name.empty()) {
      options.machine = machine.name;
      if (machine.load().family != machine::Family::amd) {
        throw InputError(fmt::format("{} is not an AMD machine", machine.name));
      }
    }
    Dataset all;
    for (const std::filesystem::path& file : files) {
      const Dataset data = accuracy::read_data(file, options);
      std::ranges::copy(data.measurements, std::back_inserter(all.measurements));
      std::ranges::copy(data.notes, std::back_inserter(all.notes));
      std::ranges::copy(data.shape, std::back_inserter(all.shape));
    }
    return all;
  }
};

void print_notes(const Dataset& data) {
  if (!data.notes.empty()) fmt::print("\n{}\n", fmt::join(data.notes, "\n"));
}

struct ValidateOptions {
  DataOptions data;
  std::filesystem::path output = "copysim-out";
  accuracy::LeaveOut leave_out{};
  std::optional<double> limit;
};

int run_validate(const ValidateOptions& options) {
  const Dataset data = options.data.read();
  create_folder(options.output);
  options.data.require_kept(options.output / "validation.csv");
  OutputFile table(options.output / "validation.csv", kinds::validation_csv);
  OutputFile plot(options.output / "validation.svg", kinds::validation_svg);

  const accuracy::Simulator simulator(library_directory(), Bytes{options.data.largest});
  accuracy::Comparisons results =
      compare(data.measurements, predict(data.measurements, options.leave_out, simulator));
  if (options.leave_out == accuracy::LeaveOut::buffers) {
    std::erase_if(results,
                  [](const auto& each) { return each.row.kind != accuracy::Kind::staged; });
    if (results.empty()) throw InputError("--leave-out buffers needs rows of staged copies");
  }
  fmt::print("Error in time. A size range shows the mean, then the worst.\n\n{}",
             error_tables(results));
  print_notes(data);
  table.stream() << to_csv(results);
  plot.stream() << to_svg(results);
  table.publish();
  plot.publish();
  std::fflush(stdout);
  fmt::print(stderr,
             "copysim: every row is in {0}/validation.csv, and the plot in {0}/validation.svg\n",
             options.output.string());

  const double mean = 100 * errors_of(results).mean();
  if (!options.limit || mean <= *options.limit) return 0;
  fmt::print(stderr, "copysim: the mean error of {:.2f}% is above the limit of {}%\n", mean,
             *options.limit);
  return 1;
}

struct CalibrateOptions {
  DataOptions data;
  std::filesystem::path output = "calibrated.toml";
  bool overwrite = false;
  double limit = 10;
};

/// Why the fit is poor, or nothing. Long copies repeat well, so each route's get half the limit.
std::vector<std::string> faults_of(const accuracy::Comparisons& after,
                                   const accuracy::Values& values, double limit) {
  std::vector<std::string> faults;
  if (const double mean = 100 * errors_of(after).mean(); mean > limit) {
    faults.push_back(fmt::format("the mean error is {:.1f}%, and the limit {}%", mean, limit));
  }
  std::map<std::string, accuracy::Comparisons> routes;
  for (const accuracy::Comparison& each : after) {
    const Measurement& row = each.row;
    if (row.kind != accuracy::Kind::copies || row.bytes() < 16_MiB) continue;
    routes[row.route.empty() ? row.path : fmt::format("{} ({})", row.path, row.route)].push_back(
        each);
  }
  for (const auto& [route, copies] : routes) {
    if (100 * errors_of(copies).mean() <= limit / 2) continue;
    const accuracy::Comparison& last = copies.back();
    faults.push_back(fmt::format(
        "long {} copies are {:.1f}% off: {:.1f} GB/s in the data, {:.1f} simulated", route,
        100 * errors_of(copies).mean(), (last.row.bytes() / last.row.time).gb_per_s,
        (last.row.bytes() / last.simulated).gb_per_s));
  }
  for (const accuracy::Candidate& key : accuracy::candidates()) {
    const auto value = values.find(key.key);
    if (faults.empty() || value == values.end()) continue;
    if (value->second <= key.lowest * 1.001 || value->second >= key.highest * 0.999) {
      faults.push_back(
          fmt::format("{} is at {:g}, the end of what is plausible", key.key, value->second));
    }
  }
  return faults;
}

/// Those that contradict the others are named in a note instead.
std::vector<Measurement> rows_to_fit(Dataset& data) {
  std::vector<Measurement> rows;
  for (const Measurement& row : data.measurements) {
    const std::string note = fmt::format("Left out of the fit: {}.", row.fault);
    if (accuracy::is_fitted(row)) {
      rows.push_back(row);
    } else if (std::ranges::count(data.notes, note) == 0) {
      data.notes.push_back(note);
    }
  }
  if (rows.empty()) throw InputError("all the rows are of faulty hardware");
  const auto is_of_another = [&](const Measurement& row) {
    return row.setup.machine != rows.front().setup.machine;
  };
  if (std::ranges::any_of(rows, is_of_another)) {
    throw InputError("the data is of several machines; choose one with -m");
  }
  return rows;
}

void print_values(const accuracy::Tunable& before, const accuracy::Values& fitted) {
  fmt::print("{:<36}{:>12}{:>12}\n", fitted.empty() ? "Nothing is determined" : "Fitted", "was",
             "is");
  for (const auto& [key, value] : fitted)
    fmt::print("{:<36}{:>12g}{:>12g}\n", key, before.get(key), value);
  if (fitted.contains("host_link.lanes") || fitted.contains("host_link.generation")) {
    fmt::print(
        "\nHalf the lanes and the generation before take the same time. If you know the "
        "link, give it with --set.\n");
  }
  std::map<std::string_view, std::vector<std::string_view>> left;
  for (const auto& [key, provenance] : before.machine().provenance) {
    const std::string_view name = key;
    if (!fitted.contains(key))
      left[name.substr(0, name.find('.'))].push_back(name.substr(name.find('.') + 1));
  }
  fmt::print("\nLeft alone, as specified or as the data does not determine them:\n");
  for (const auto& [section, keys] : left) fmt::print("  {}: {}\n", section, fmt::join(keys, ", "));
}

int run_calibrate(const CalibrateOptions& options) {
  options.data.require_kept(options.output);
  if (!options.overwrite && exists(options.output) && !OutputFile::is_stream(options.output)) {
    throw InputError(fmt::format("{} exists; give --overwrite, or another name with -o",
                                 options.output.string()));
  }
  OutputFile file(options.output, any_file);
  Dataset data = options.data.read();
  const std::vector<Measurement> rows = rows_to_fit(data);
  const std::string name = rows.front().setup.machine;

  const accuracy::Simulator simulator(library_directory(), Bytes{options.data.largest});
  const accuracy::Calibration result = calibrate(rows, simulator);

  std::vector<std::string> overrides = options.data.machine.overrides;
  std::ranges::copy(data.shape, std::back_inserter(overrides));
  accuracy::Tunable tuned(machine::load_machine(name, overrides));
  print_values(tuned, result.values);
  tuned.set(result.values);
  machine::Machine calibrated = tuned.machine();
  const std::vector<std::string> sources(options.data.files.begin(), options.data.files.end());
  const std::string source = fmt::to_string(fmt::join(sources, ", "));
  for (const auto& [key, value] : result.values)
    calibrated.provenance[key] = {machine::Basis::fitted, source};
  calibrated.description = fmt::format("{}, calibrated to {}", calibrated.name, source);
  calibrated.name = options.output.stem().string();

  if (!data.shape.empty())
    fmt::print("\nFrom the data outright: {}\n", fmt::join(data.shape, ", "));
  accuracy::Comparisons after = compare(rows, result.after);
  for (accuracy::Comparison& each : after) each.row.setup.machine = calibrated.name;
  fmt::print(
      "\nThe mean error was {:.1f}%, and is {:.1f}%. What remains, with the worst in "
      "brackets:\n\n{}",
      100 * errors_of(compare(rows, result.before)).mean(), 100 * errors_of(after).mean(),
      error_tables(after));
  print_notes(data);
  std::fflush(stdout);
  if (const auto faults = faults_of(after, result.values, options.limit); !faults.empty()) {
    fmt::print(
        stderr,
        "copysim: {} cannot be fitted to this data, so no machine was written:\n  {}\n"
        "Start from a machine more like yours with -m, give its specifications with --set, or "
        "raise --limit.\n",
        name, fmt::join(faults, "\n  "));
    return 1;
  }
  file.stream() << to_toml(calibrated);
  file.publish();
  fmt::print(stderr, "copysim: the machine is in {}\n", options.output.string());
  return 0;
}

}  // namespace

Subcommand add_validate(CLI::App& app) {
  const auto options = std::make_shared<ValidateOptions>();
  CLI::App* command =
      app.add_subcommand("validate", "Repeat measurements in the simulator, and report the error");
  options->data.add_to(*command);
  command->add_option("-o,--output", options->output, "Folder for the rows and the plot")
      ->type_name("DIR")
      ->default_str(options->output.string());
  add_choice(*command, "--leave-out", options->leave_out,
             "Predict each row from a fit that has seen none like it");
  command->add_option("--limit", options->limit, "Exit with 1 if the mean error is higher")
      ->type_name("PERCENT")
      ->check(CLI::NonNegativeNumber.description(""));
  return {command, [=] { return run_validate(*options); }};
}

Subcommand add_calibrate(CLI::App& app) {
  const auto options = std::make_shared<CalibrateOptions>();
  CLI::App* command = app.add_subcommand("calibrate", "Fit a machine file to measurements");
  options->data.add_to(*command);
  command->add_option("-o,--output", options->output, "The machine file to write")
      ->type_name("FILE")
      ->default_str(options->output.string());
  command->add_flag("--overwrite", options->overwrite, "Replace that file if it exists");
  command
      ->add_option("--limit", options->limit,
                   "Write nothing and exit with 1 if the mean error stays higher")
      ->type_name("PERCENT")
      ->check(CLI::NonNegativeNumber.description(""))
      ->capture_default_str();
  command->footer(
      "The fit starts from -m, or else the preset of the data's GPU, or mi50. Keys given with "
      "--set are not fitted.");
  return {command, [=] { return run_calibrate(*options); }};
}

}  // namespace copysim::cli
