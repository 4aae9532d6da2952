#include "bench/options.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <climits>
#include <map>

namespace copysim::bench {
namespace {

constexpr std::size_t most_repeats = 1000;
constexpr std::size_t most_devices = 1024;

/// Digits, then perhaps one of `units`. Empty if it is anything else, or overflows.
std::optional<std::size_t> read_number(const std::string& text,
                                       const std::map<std::string, std::size_t>& units) {
  std::size_t count = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  const auto unit = units.find(CLI::detail::to_lower(rest));
  if (error != std::errc{} || unit == units.end() || count > SIZE_MAX / unit->second) return {};
  return count * unit->second;
}

CLI::Validator number(std::size_t least, std::size_t most, const std::string& kind,
                      const std::map<std::string, std::size_t>& units = {{"", 1}}) {
  const auto convert = [=](std::string& text) {
    const std::optional<std::size_t> value = read_number(text, units);
    if (!value || *value < least || *value > most) {
      return fmt::format("'{}' is not {} from {} to {}", text, kind, least, most);
    }
    text = std::to_string(*value);
    return std::string{};
  };
  return {convert, ""};
}

CLI::Validator size(std::size_t least, std::size_t most) {
  std::map<std::string, std::size_t> units{{"", 1}, {"b", 1}};
  for (const std::string ending : {"", "b", "ib"}) {
    units.insert({{"k" + ending, 1_KiB}, {"m" + ending, 1_MiB}, {"g" + ending, 1024_MiB}});
  }
  return number(least, most, "a size in bytes (or K, M, G)", units);
}

template <class Enum>
CLI::Validator one_of() {
  static constexpr auto names = names_of(Enum{});
  const auto convert = [](std::string& text) {
    const auto found = std::find(names.begin(), names.end(), text);
    if (found == names.end()) {
      return fmt::format("'{}' is not one of {}", text, fmt::join(names, ", "));
    }
    text = std::to_string(found - names.begin());
    return std::string{};
  };
  return {convert, fmt::format("{{{}}}", fmt::join(names, ","))};
}

/// An option that takes values separated by commas. A value given twice counts once.
template <class Value>
CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<Value>& list,
                      const CLI::Validator& convert, const std::string& help) {
  const auto store = [&list](const std::vector<std::size_t>& numbers) {
    list.clear();
    for (const std::size_t each : numbers) {
      const auto value = static_cast<Value>(each);
      if (std::ranges::count(list, value) == 0) list.push_back(value);
    }
  };
  return command.add_option_function<std::vector<std::size_t>>(name, store, help)
      ->transform(convert)
      ->delimiter(',')
      ->allow_extra_args(!name.starts_with('-'))
      ->type_name("LIST");
}

void add_engine_options(CLI::App& command, Options& options) {
  add_list(command, "--engine", options.engines, one_of<EngineKind>(),
           "Whose copy engine to time (default: copysim)");
  add_list(command, "--modes", options.modes, one_of<CopyMode>(), "Default: all there are");
  add_list(command, "--directions", options.directions, one_of<Direction>(),
           "Default: all there are");
  add_list(command, "--buffers", options.buffers,
           number(1, EngineSettings::most_buffers, "a number of buffers"),
           "Numbers of staging buffers (default: 1,2)");
  add_list(command, "--buffer-sizes", options.buffer_sizes, size(1, EngineSettings::largest_buffer),
           "Sizes of a staging buffer (default: 4M)");
  const auto threshold = [&](const char* name, std::size_t& value, const char* help) {
    command.add_option(name, value, help)->transform(size(0, SIZE_MAX))->type_name("SIZE");
  };
  threshold("--direct-below", options.thresholds.direct_below,
            "Mode best writes smaller uploads through the BAR (default: 64K)");
  threshold("--pin-uploads-above", options.thresholds.pin_uploads_above,
            "Mode best pins larger uploads (default: 4M)");
  threshold("--pin-downloads-above", options.thresholds.pin_downloads_above,
            "Mode best pins larger downloads (default: 1M)");
}

void validate_for_hcc(const Options& options) {
  if (!std::filesystem::exists(hcc_module_path())) {
    throw std::invalid_argument(fmt::format(
        "--engine hcc: {} is missing. To build it, set COPYSIM_HCC_PREFIX to an installation of "
        "hcc 2.7.2, and COPYSIM_SHARED_DIR to a folder that has upstream/unpinned_copy_engine.h",
        hcc_module_path().string()));
  }
  const EngineSettings& limits = options.thresholds;
  if (std::max({limits.direct_below, limits.pin_uploads_above, limits.pin_downloads_above}) >
      INT_MAX) {
    throw std::invalid_argument("--engine hcc: HCC's thresholds must be below 2G");
  }
}

}  // namespace

bool Options::wants(std::string_view operation) const {
  return operations.empty() || std::ranges::count(operations, operation) != 0;
}

std::vector<std::size_t> Options::sizes_or(std::size_t first, std::size_t last,
                                           std::size_t factor) const {
  std::vector<std::size_t> list = sizes;
  std::ranges::sort(list);
  if (!list.empty()) return list;
  for (std::size_t each = std::min(first, max_size); each <= std::min(last, max_size);
       each *= factor) {
    list.push_back(each);
  }
  return list;
}

void add_options(CLI::App& command, Options& options) {
  add_list(command, "tests", options.tests, one_of<Test>(), "What to measure (default: all)");
  const CLI::Validator copy_size = size(1, Options::largest_copy);
  CLI::Option* sizes = add_list(command, "--sizes", options.sizes, copy_size,
                                "Copy sizes, such as 100,4K,16M; at most 4G");
  command.add_option("--max-size", options.max_size, "Stop the default sizes here")
      ->transform(copy_size)
      ->type_name("SIZE")
      ->excludes(sizes);
  command.add_option("--repeats", options.repeats, "Timed runs of each measurement")
      ->transform(number(1, most_repeats, "a number"));
  command.add_flag("!--no-data-check", options.checks_data, "Do not check the copied bytes");
  command
      .add_option("--operations", options.operations,
                  "Keep matrix, sweep and costs to these, named as in the CSV")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST");

  const CLI::Validator device = number(0, most_devices, "a device number");
  add_list(command, "-s,--sources", options.sources, device, "Devices that sweeps copy from");
  add_list(command, "-d,--destinations", options.destinations, device,
           "Devices that sweeps copy to");
  command
      .add_option_function<std::size_t>(
          "--link", [&options](std::size_t type) { options.link = static_cast<LinkType>(type); },
          "Keep matrices and sweeps to links of one type")
      ->transform(one_of<LinkType>())
      ->type_name("TYPE");
  command
      .add_option_function<std::size_t>(
          "--gpu", [&options](DeviceIndex index) { options.gpu = index; },
          "Device for costs and engine (default: the first GPU)")
      ->transform(device);

  add_engine_options(command, options);
  command.add_option("--csv", options.csv, "Where to write the rows as CSV")->type_name("FILE");
  command.add_option("--json", options.json, "Where to write the rows and the topology as JSON")
      ->type_name("FILE");
}

void validate(const Options& options) {
  if (std::ranges::count(options.engines, EngineKind::hcc) != 0) validate_for_hcc(options);
  const auto resolved = [](const std::filesystem::path& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  };
  if (!options.csv.empty() && !options.json.empty() &&
      resolved(options.csv) == resolved(options.json)) {
    throw std::invalid_argument("--csv and --json name the same file");
  }
}

std::vector<std::string> to_arguments(const Options& options) {
  std::vector<std::string> arguments;
  const auto add = [&]<class Value>(const char* name, const Value& value) {
    if (name != nullptr) arguments.emplace_back(name);
    if constexpr (std::is_enum_v<Value>) {
      arguments.push_back(name_of(value));
    } else {
      arguments.push_back(fmt::to_string(value));
    }
  };
  const auto add_each = [&](const char* name, const auto& list) {
    for (const auto& value : list) add(name, value);
  };
  add_each(nullptr, options.tests);
  add_each("--sizes", options.sizes);
  if (options.sizes.empty()) add("--max-size", options.max_size);
  add("--repeats", options.repeats);
  if (!options.checks_data) arguments.emplace_back("--no-data-check");
  add_each("--operations", options.operations);
  add_each("--sources", options.sources);
  add_each("--destinations", options.destinations);
  if (options.link) add("--link", *options.link);
  if (options.gpu) add("--gpu", *options.gpu);
  add_each("--engine", options.engines);
  add_each("--modes", options.modes);
  add_each("--directions", options.directions);
  add_each("--buffers", options.buffers);
  add_each("--buffer-sizes", options.buffer_sizes);
  add("--direct-below", options.thresholds.direct_below);
  add("--pin-uploads-above", options.thresholds.pin_uploads_above);
  add("--pin-downloads-above", options.thresholds.pin_downloads_above);
  if (!options.csv.empty()) arguments.push_back("--csv=" + options.csv.string());
  if (!options.json.empty()) arguments.push_back("--json=" + options.json.string());
  return arguments;
}

std::optional<int> parse(int argc, char** argv, Options& options) {
  CLI::App app("Measures the copy paths of the GPUs that HSA finds.", "copysim-bench");
  add_options(app, options);
  app.footer("Exit status: 3 if a copy gave wrong data; 2 for bad input or a failed HSA call.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  validate(options);
  return std::nullopt;
}

std::filesystem::path hcc_module_path() {
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  return program.parent_path().parent_path() / "lib" / "copysim" / "libcopysim_hcc.so";
}

}  // namespace copysim::bench
