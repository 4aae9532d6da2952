#include "bench/result_files.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "bench/csv.h"

namespace copysim::bench {
namespace {

using Json = nlohmann::ordered_json;

/// Rises when a field changes its meaning or goes away.
constexpr int format_version = 1;

constexpr FileKind measurements_file{"a file of measurements", [](std::string_view start) {
                                       return start.starts_with("format,operation,engine,timer,") ||
                                              start.starts_with(R"({"format":1,"devices":[)");
                                     }};

double rounded(double value) { return std::round(value * 1e4) / 1e4; }

/// Both files have these fields.
Json fields(const Topology& topology, const Measurement& row) {
  const Link& link = topology.link(row.source, row.destination);
  const auto type_of = [&](DeviceIndex index) {
    return topology.device(index).is_gpu ? "gpu" : "cpu";
  };
  const auto threshold = [&](std::size_t EngineSettings::*member) {
    const bool applies = row.engine && row.engine->mode == CopyMode::choose_best;
    return applies ? Json(row.engine->settings.*member) : Json();
  };
  return {{"format", format_version},
          {"operation", row.operation},
          {"engine", row.engine ? Json(name_of(row.engine->kind)) : Json()},
          {"timer", name_of(row.timer)},
          {"source", row.source},
          {"source_type", type_of(row.source)},
          {"destination", row.destination},
          {"destination_type", type_of(row.destination)},
          {"link", link.hops.empty() ? Json() : Json(link.type_name())},
          {"hops", link.hops.size()},
          {"numa_distance", link.numa_distance()},
          {"sdma", is_sdma_enabled()},
          {"bytes", row.bytes},
          {"copies", row.copies},
          {"chunk_bytes", row.chunk_bytes},
          {"buffers", row.buffers},
          {"direct_below", threshold(&EngineSettings::direct_below)},
          {"pin_uploads_above", threshold(&EngineSettings::pin_uploads_above)},
          {"pin_downloads_above", threshold(&EngineSettings::pin_downloads_above)},
          {"repeats", row.times.repeats},
          {"us", rounded(row.times.median.count())},
          {"mean_us", rounded(row.times.mean.count())},
          {"lowest_us", rounded(row.times.lowest.count())},
          {"highest_us", rounded(row.times.highest.count())},
          {"gb_per_s", rounded(row.gb_per_s(row.times.median))}};
}

void add_cell(CsvWriter& csv, const Json& value) {
  if (value.is_string()) {
    csv.text(value.get<std::string>());
  } else if (value.is_number_float()) {
    csv.number(fmt::format("{:.4f}", value.get<double>()));
  } else {
    csv.number(value.is_null() ? "" : value.dump());
  }
}

Json describe(const Topology& topology, const Device& device) {
  Json pools = Json::array();
  for (const Pool& pool : device.pools) {
    pools.push_back({{"bytes", pool.size},
                     {"fine_grained", pool.fine_grained},
                     {"kernarg", pool.kernarg},
                     {"accessible_by_all", pool.accessible_by_all}});
  }
  return {{"index", device.index},
          {"type", device.is_gpu ? "gpu" : "cpu"},
          {"node", device.node},
          {"name", device.name},
          {"product", device.product},
          {"pci_address", device.is_gpu ? Json(device.pci_address) : Json()},
          {"large_bar", device.is_gpu ? Json(topology.has_large_bar(device)) : Json()},
          {"pools", pools}};
}

Json describe(const Link& link, DeviceIndex from, DeviceIndex to) {
  Json hops = Json::array();
  for (const Hop& hop : link.hops) {
    hops.push_back({{"type", name_of(hop.type)}, {"numa_distance", hop.distance}});
  }
  return {{"source", from}, {"destination", to}, {"peers", name_of(link.peers)}, {"hops", hops}};
}

}  // namespace

std::string to_csv(const Topology& topology, const Measurements& rows) {
  CsvWriter csv;
  const Json names = fields(topology, {});
  for (const auto& field : names.items()) csv.text(field.key());
  csv.end_row();
  for (const Measurement& row : rows) {
    for (const Json& value : fields(topology, row)) add_cell(csv, value);
    csv.end_row();
  }
  return csv.take();
}

std::string to_json(const Topology& topology, const Measurements& rows) {
  Json file{{"format", format_version},
            {"devices", Json::array()},
            {"links", Json::array()},
            {"measurements", Json::array()}};
  for (const Device& from : topology.devices()) {
    file["devices"].push_back(describe(topology, from));
    for (const Device& to : topology.devices()) {
      if (&from == &to) continue;
      file["links"].push_back(describe(topology.link(from.index, to.index), from.index, to.index));
    }
  }
  for (const Measurement& row : rows) file["measurements"].push_back(fields(topology, row));
  return file.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

ResultFile::ResultFile(const std::filesystem::path& path) {
  if (!path.empty()) m_file.emplace(path, measurements_file);
}

void ResultFile::publish(std::string_view text) {
  if (!m_file) return;
  m_file->stream() << text;
  m_file->publish();
}

}  // namespace copysim::bench
