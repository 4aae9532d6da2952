#include "cli/accuracy/data_files.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "cli/accuracy/observations.h"
#include "model/machine/machine_file.h"

namespace copysim::accuracy {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view staging_preset = "pcie5-reference";

Device device_in(const Record& record, const std::string& end) {
  const std::string type = record.text(end + "_type");
  if (type != "cpu" && type != "gpu") {
    throw record.line.error(fmt::format("{}_type must be cpu or gpu, not '{}'", end, type));
  }
  return {type == "gpu", static_cast<std::uint32_t>(record.whole(end))};
}

/// Rows of the bench, or of a staging table, which has a few of the same columns.
std::optional<Operation> operation_in(const Record& record) {
  std::string name = record.text("operation");
  const std::string engine = record.text("engine");
  if (!engine.empty() && engine != "copysim") return std::nullopt;
  // Without our engine, a staged download goes in rounds, as HCC's does.
  if (name == "staged_d2h" && engine.empty()) return Operation::rounds_d2h;
  if (name.starts_with("pin_in_place_")) name.erase(0, name.rfind('_')).insert(0, "pin");
  const std::optional<Operation> operation = enum_named<Operation>(name);
  return operation && !uses_hip(*operation) ? operation : std::nullopt;
}

Observations read_operations(const std::vector<Record>& records) {
  Observations observed;
  std::set<std::string> unused;
  for (const Record& record : records) {
    if (record.whole("format") > 1) throw record.line.error("the format is of a later release");
    const std::optional<Operation> operation = operation_in(record);
    if (!operation) {
      unused.insert(record.text("operation") + (record.text("engine") == "hcc" ? " by hcc" : ""));
      continue;
    }
    Observation row{.experiment = {.operation = *operation,
                                   .sdma = record.text("sdma") != "false",
                                   .bytes = Bytes{record.whole("bytes")}},
                    .time = std::chrono::duration<double, std::micro>{record.positive("us")}};
    const bool has_size = !is_between(*operation, Operation::clock_read, Operation::wake_sleeping);
    if ((has_size && row.experiment.bytes == 0_B) || row.experiment.bytes > largest_measurement) {
      throw record.line.error("bytes must be from 1 to 4 GiB");
    }
    if (is_staged(*operation)) {
      const std::uint64_t buffers = record.whole("buffers");
      row.experiment.chunk = Bytes{record.whole("chunk_bytes")};
      if (buffers < 1 || buffers > 4 || row.experiment.chunk == 0_B ||
          row.experiment.chunk > 1_GiB) {
        throw record.line.error("a staged copy needs 1 to 4 buffers, and chunk_bytes up to 1 GiB");
      }
      row.experiment.buffers = static_cast<std::uint32_t>(buffers);
    }
    if (is_timed_by_engine(*operation)) {
      row.source = device_in(record, "source");
      row.destination = device_in(record, "destination");
      if (const std::uint64_t distance = record.whole("numa_distance"))
        row.numa_distance = distance;
    }
    observed.rows.push_back(row);
  }
  if (!unused.empty()) {
    observed.notes.push_back(fmt::format("Not used: the rows of {}.", fmt::join(unused, ", ")));
  }
  return observed;
}

Observations read_bench_json(const std::vector<Line>& lines, const fs::path& file) {
  std::string text;
  for (const Line& line : lines) text += line.text + '\n';
  try {
    const auto json = nlohmann::json::parse(text);
    std::vector<Record> records;
    for (const nlohmann::json& row : json.at("measurements")) {
      Record& record = records.emplace_back(
          Record{{.place = fmt::format("{}: measurement {}", file.string(), records.size() + 1)}});
      for (const auto& [name, value] : row.items()) {
        if (value.is_null()) continue;
        record.cells[name] = value.is_string() ? value.get<std::string>() : value.dump();
      }
    }
    Observations observed = read_operations(records);
    std::map<std::uint32_t, Device> devices;
    for (const nlohmann::json& device : json.at("devices")) {
      const bool is_gpu = device.at("type") == "gpu";
      ++(is_gpu ? observed.gpus : observed.cpus);
      const Device listed = devices[device.at("index")] = {is_gpu, device.at("index")};
      if (!is_gpu) continue;
      observed.gpu_products.insert(device.at("product").get<std::string>());
      observed.access[{Device{}, listed}] = device.at("large_bar");
    }
    for (const nlohmann::json& link : json.at("links")) {
      const std::pair ends{devices[link.at("source")], devices[link.at("destination")]};
      if (ends.first.is_gpu) observed.access[ends] = link.at("peers") != "none";
      for (const nlohmann::json& hop : link.at("hops")) {
        observed.distances[ends] += hop.at("numa_distance").get<std::uint32_t>();
      }
    }
    return observed;
  } catch (const nlohmann::json::exception& error) {
    throw InputError(fmt::format("{} is not the bench's JSON: {}", file.string(), error.what()));
  }
}

fs::path data_in(const fs::path& folder) {
  for (const char* name : {"bench.json", "bench.csv", "trace.jsonl"}) {
    if (fs::exists(folder / name)) return folder / name;
  }
  throw InputError(fmt::format("{} has no bench.json, bench.csv or trace.jsonl", folder.string()));
}

Dataset read_any(const fs::path& file, const ReadOptions& options) {
  const auto on = [&](std::string_view usual, const Observations& observed) {
    return place(observed, file.filename().string(),
                 {options.machine.value_or(preset_named_in(observed).value_or(std::string{usual})),
                  options.overrides});
  };
  if (file.extension() == ".jsonl") return on(machine::default_preset, read_trace_times(file));

  const std::vector<Line> lines = read_lines(file);
  if (file.extension() == ".json") return on(machine::default_preset, read_bench_json(lines, file));
  if (const auto table =
          read_table(lines, {"dataset", "gfx", "path", "bytes", "metric", "value"})) {
    return read_published(*table, options);
  }
  if (const auto table = read_table(lines, {"operation", "bytes", "us"})) {
    const bool from_bench = !table->empty() && table->front().cells.contains("source");
    return on(from_bench ? machine::default_preset : staging_preset, read_operations(*table));
  }
  if (read_table(lines, {"start_timestamp", "end_timestamp"}) ||
      read_table(lines, {"beginns", "endns"})) {
    throw InputError(
        fmt::format("{} is a trace from rocprof, which does not say how many bytes each copy "
                    "moved. Measure with "
                    "copysim-bench, or record the program with `copysim run --runtime device`",
                    file.string()));
  }
  if (const auto observed = read_transferbench(lines))
    return on(machine::default_preset, *observed);
  return on(machine::default_preset, read_log(lines, options.matrix_size));
}

}  // namespace

fs::path data_file(const fs::path& path) { return fs::is_directory(path) ? data_in(path) : path; }

Dataset read_data(const fs::path& file, const ReadOptions& options) {
  Dataset data = read_any(data_file(file), options);
  if (!data.measurements.empty()) return data;
  if (data.notes.empty()) {
    data.notes.emplace_back(
        "It needs tables as rocm-bandwidth-test, TransferBench or `copysim bench` prints them, or "
        "rows under a "
        "CSV header with operation, bytes and us, or with dataset, gfx, path, bytes, metric and "
        "value.");
  }
  throw InputError(
      fmt::format("{} has no measurements to use. {}", file.string(), fmt::join(data.notes, " ")));
}

}  // namespace copysim::accuracy
