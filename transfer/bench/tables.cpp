#include "bench/tables.h"

#include <fmt/core.h>

#include <functional>
#include <map>

namespace copysim::bench {
namespace {

using Cells = std::vector<std::string>;

constexpr int column_width = 15;
constexpr int matrix_width = 12;
constexpr int matrix_indent = 10;
const char* const missing = "N/A";

void print_line(const Cells& cells, int width = column_width, int indent = 0) {
  std::string line(indent, ' ');
  for (const std::string& cell : cells) line += fmt::format("{:<{}} ", cell, width - 1);
  fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
}

std::string decimal(double value) { return fmt::format("{:.3f}", value); }

std::string size_label(std::size_t size) {
  if (size % 1_MiB == 0) return fmt::format("{} MB", size / 1_MiB);
  if (size % 1_KiB == 0) return fmt::format("{} KB", size / 1_KiB);
  return fmt::format("{} Bytes", size);
}

const char* type_label(const Device& device) { return device.is_gpu ? "Gpu" : "Cpu"; }

/// As in rocm-bandwidth-test, a copy within one device counts its read and its write.
std::string bandwidth(const Measurement& row, Duration time) {
  return decimal(row.gb_per_s(time) * (row.source == row.destination ? 2 : 1));
}

void print_matrix(const Topology& topology, std::string_view title,
                  const std::function<std::string(DeviceIndex, DeviceIndex)>& cell) {
  fmt::print("\n{:{}}{}\n\n", "", matrix_indent, title);
  Cells header{"D/D"};
  for (const Device& to : topology.devices()) header.push_back(std::to_string(to.index));
  print_line(header, matrix_width, matrix_indent);
  for (const Device& from : topology.devices()) {
    Cells line{std::to_string(from.index)};
    for (const Device& to : topology.devices()) line.push_back(cell(from.index, to.index));
    print_line(line, matrix_width, matrix_indent);
  }
}

/// Numbers by size, in columns that keep the order in which they first came.
class SizeTable {
 public:
  void set(std::size_t size, const std::string& column, double value) {
    if (std::ranges::count(m_columns, column) == 0) m_columns.push_back(column);
    m_values[size][column] = value;
  }

  void print(std::string_view title) const {
    if (m_values.empty()) return;
    int width = column_width;
    for (const std::string& column : m_columns) width = std::max<int>(width, column.size() + 2);
    fmt::print("\n{}\n\n", title);
    Cells header{"Data Size"};
    header.insert(header.end(), m_columns.begin(), m_columns.end());
    print_line(header, width);
    for (const auto& [size, values] : m_values) {
      Cells line{size_label(size)};
      for (const std::string& column : m_columns) {
        line.push_back(values.contains(column) ? decimal(values.at(column)) : missing);
      }
      print_line(line, width);
    }
  }

 private:
  Cells m_columns;
  std::map<std::size_t, std::map<std::string, double>> m_values;
};

std::string mode_label(const Measurement& row) {
  std::string mode = row.engine ? name_of(row.engine->mode) : "rounds";
  if (row.buffers == 0) return mode;
  std::string size = size_label(row.chunk_bytes);
  std::erase(size, ' ');
  return fmt::format("{} {}x{}", mode, row.buffers, size);
}

}  // namespace

void print_topology(const Topology& topology) {
  fmt::print("\n");
  for (const Device& device : topology.devices()) {
    fmt::print("{:{}}Device: {},  {},  {},  node {}{}\n", "", matrix_indent, device.index,
               device.product, device.is_gpu ? device.name : "CPU", device.node,
               device.is_gpu ? ",  " + device.pci_address : "");
    for (const Pool& pool : device.pools) {
      fmt::print("{:{}}Pool: {} MB,  {}-grained{}{}\n", "", matrix_indent + 2, pool.size / 1_MiB,
                 pool.fine_grained ? "fine" : "coarse", pool.kernarg ? ",  kernarg" : "",
                 pool.accessible_by_all ? ",  accessible by all" : "");
    }
  }
  const auto print_links = [&](std::string_view title, const char* within, const auto& describe) {
    print_matrix(topology, title, [&](DeviceIndex from, DeviceIndex to) -> std::string {
      const Link& link = topology.link(from, to);
      if (from == to) return within;
      return link.hops.empty() ? missing : describe(link);
    });
  };
  print_matrix(topology, "Inter-Device Access", [&](DeviceIndex from, DeviceIndex to) {
    return topology.link(from, to).peers == PeerStatus::none ? "0" : "1";
  });
  print_matrix(topology, "Inter-Device Peer Status (0 none, 1 one way, 2 both ways)",
               [&](DeviceIndex from, DeviceIndex to) {
                 return std::to_string(static_cast<int>(topology.link(from, to).peers));
               });
  print_links("Inter-Device Link Type", missing, [](const Link& link) { return link.type_name(); });
  print_links("Inter-Device Link Hops", "0",
              [](const Link& link) { return std::to_string(link.hops.size()); });
  print_links("Inter-Device Numa Distance", "0",
              [](const Link& link) { return std::to_string(link.numa_distance()); });
}

void print_matrices(const Topology& topology, const Measurements& rows) {
  for (const bool both_ways : {false, true}) {
    const auto cell = [&](DeviceIndex from, DeviceIndex to) -> std::string {
      const auto row = std::ranges::find_if(rows, [&](const Measurement& each) {
        const bool forward = each.source == from && each.destination == to;
        const bool reverse = each.source == to && each.destination == from;
        return both_ways ? each.copies == 2 && (forward || reverse) : each.copies == 1 && forward;
      });
      return row == rows.end() ? missing : bandwidth(*row, row->times.lowest);
    };
    print_matrix(topology,
                 fmt::format("{}directional copy peak bandwidth GB/s", both_ways ? "Bi" : "Uni"),
                 cell);
  }
}

void print_sweep(const Topology& topology, const Measurements& rows) {
  const Device& from = topology.device(rows.front().source);
  const Device& to = topology.device(rows.front().destination);
  const auto banner = [](const std::string& text) {
    fmt::print("{0:=<16}{1:^40}{0:=<16}\n", "", text);
  };
  fmt::print("\n");
  banner(fmt::format("{}directional Benchmark Result", rows.front().copies == 2 ? "Bi" : "Uni"));
  banner(fmt::format("Src Device Id: {} Src Device Type: {}", from.index, type_label(from)));
  banner(fmt::format("Dst Device Id: {} Dst Device Type: {}", to.index, type_label(to)));
  fmt::print("\n");
  print_line({"Data Size", "Avg Time(us)", "Avg BW(GB/s)", "Min Time(us)", "Peak BW(GB/s)"});
  for (const Measurement& row : rows) {
    const Times& times = row.times;
    print_line({size_label(row.bytes), decimal(times.mean.count()), bandwidth(row, times.mean),
                decimal(times.lowest.count()), bandwidth(row, times.lowest)});
  }
}

void print_costs(const Measurements& rows) {
  SizeTable engines;
  SizeTable queues;
  SizeTable cpu;
  SizeTable pinning;
  SizeTable rounds;
  fmt::print("\nFixed costs, Time(us)\n\n");
  for (const Measurement& row : rows) {
    const std::string& name = row.operation;
    const double time = row.times.median.count();
    if (row.bytes == 0) {
      print_line({name, decimal(time)}, 2 * column_width);
    } else if (name.starts_with("cpu_")) {
      const std::size_t prefix = name.starts_with("cpu_copy_") ? 9 : 4;
      cpu.set(row.bytes, name.substr(prefix), row.gb_per_s(row.times.median));
    } else if (row.buffers != 0) {
      rounds.set(row.bytes, mode_label(row), time);
    } else if (name.ends_with("pin")) {
      pinning.set(row.bytes, name, time);
    } else {
      (row.copies == 1 ? engines : queues).set(row.bytes, name, time);
    }
  }
  engines.print("One copy by DMA and by blit kernel, from call to completion, Time(us)");
  queues.print("Submission alone, and several copies together, Time(us)");
  cpu.print("CPU copies, BW(GB/s)");
  pinning.print("Pinning, Time(us)");
  rounds.print("Staged downloads without a copy engine, Time(us)");
}

void print_engines(const Measurements& rows) {
  std::map<std::pair<Direction, EngineKind>, SizeTable> times;
  std::map<Direction, SizeTable> ratios;
  for (const Measurement& row : rows) {
    const EngineCase& each = *row.engine;
    times[{each.direction, each.kind}].set(row.bytes, mode_label(row), row.times.median.count());
    if (each.kind != EngineKind::hcc) continue;
    const auto ours = std::ranges::find_if(rows, [&](const Measurement& other) {
      return other.engine->kind == EngineKind::copysim && other.operation == row.operation &&
             other.bytes == row.bytes && other.buffers == row.buffers &&
             other.chunk_bytes == row.chunk_bytes;
    });
    if (ours != rows.end()) {
      ratios[each.direction].set(row.bytes, mode_label(row), ours->times.median / row.times.median);
    }
  }
  for (const auto& [key, table] : times) {
    table.print(
        fmt::format("Copy engine {}, {}, Time(us)", name_of(key.second), name_of(key.first)));
  }
  for (const auto& [direction, table] : ratios) {
    table.print(fmt::format("Time of copysim over time of hcc, {}", name_of(direction)));
  }
}

}  // namespace copysim::bench
