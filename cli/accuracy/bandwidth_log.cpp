#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <span>
#include <utility>

#include "cli/accuracy/observations.h"

namespace copysim::accuracy {
namespace {

using Words = std::vector<std::string>;
using Microseconds = std::chrono::duration<double, std::micro>;

std::optional<std::uint32_t> device_number(std::string_view word) {
  const std::optional<double> number = to_number(word);
  if (!number || *number > 1024 || *number != std::floor(*number)) return std::nullopt;
  return static_cast<std::uint32_t>(*number);
}

/// The "64 MB" that starts a row.
std::optional<Bytes> size_label(const Words& words) {
  static const std::map<std::string, Bytes> units{
      {"bytes", 1_B}, {"b", 1_B}, {"kb", 1_KiB}, {"mb", 1_MiB}, {"gb", 1_GiB}};
  if (words.size() < 2 || !units.contains(words[1])) return std::nullopt;
  const double size = to_number(words[0]).value_or(0) * units.at(words[1]).as_double();
  if (size < 1 || size > largest_measurement.as_double()) return std::nullopt;
  return Bytes{static_cast<std::uint64_t>(size)};
}

/// A GPU's line has a PCI address or an id, unless it was trimmed. A CPU's name may have "Radeon".
bool lists_gpu(const Line& line, const Words& words) {
  const auto mentions_any = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return line.mentions(part); });
  };
  if (mentions_any({"gpu-", "gfx"}) || words.back().find(':') != std::string::npos) return true;
  return !mentions_any({"cpu", "ryzen", "epyc", "processor"}) &&
         mentions_any({"radeon", "instinct", "vega", "navi", "arcturus", "aldebaran", " mi"});
}

/// What follows "Device: 1,", up to the next comma.
std::string product_in(const Line& line) {
  const std::size_t start = line.text.find(',') + 1;
  return boost::trim_copy(line.text.substr(start, line.text.find(',', start) - start));
}

std::size_t decimals_of(const std::string& word) { return word.size() - word.find('.'); }

/// Goes through a log line by line. Titles and banners set its state, and headers start tables.
class LogReader {
 public:
  LogReader(const std::vector<Line>& lines, Bytes matrix_size)
      : m_lines(lines), m_matrix_size(matrix_size) {}

  Observations read() {
    while (!m_lines.empty()) read_line(take());
    for (const auto& [number, is_gpu] : m_listed) ++(is_gpu ? m_observed.gpus : m_observed.cpus);
    // rocm-bandwidth-test may list only the devices that it used.
    if (m_listed.empty() || m_listed.rbegin()->first + 1 != m_listed.size()) {
      m_observed.cpus = m_observed.gpus = 0;
    }
    for (Observation& row : m_observed.rows) {
      const auto distance = m_distances.find({row.source.number, row.destination.number});
      if (distance != m_distances.end()) row.numa_distance = distance->second;
    }
    const auto copy_listed = [this](const auto& by_number, auto& by_device) {
      for (const auto& [ends, value] : by_number) {
        const auto [from, to] = ends;
        if (from == to || !m_listed.contains(from) || !m_listed.contains(to)) continue;
        by_device[{{m_listed[from], from}, {m_listed[to], to}}] = value;
      }
    };
    copy_listed(m_distances, m_observed.distances);
    copy_listed(m_access, m_observed.access);
    return m_observed;
  }

 private:
  using Cells = std::vector<std::optional<double>>;
  using Pair = std::pair<std::uint32_t, std::uint32_t>;

  const Line& take() {
    const Line& line = m_lines.front();
    m_lines = m_lines.subspan(1);
    return line;
  }

  void read_line(const Line& line) {
    const Words words = words_of(line.text);
    if (words.empty()) return;
    if (words[0] == "d/d") {
      read_matrix(line, {words.begin() + 1, words.end()});
    } else if (line.text.starts_with("data size")) {
      read_size_table(line, {words.begin() + 2, words.end()});
    } else if (line.mentions("device id:")) {
      read_banner(line, words);
    } else if (words[0] == "device:" && words.size() > 2 && device_number(words[1])) {
      const bool is_gpu = m_listed[*device_number(words[1])] = lists_gpu(line, words);
      if (is_gpu) m_observed.gpu_products.insert(product_in(line));
    } else if (line.mentions("directional")) {
      // Some releases print "Bdirectional".
      m_both_ways = !line.mentions("unidirectional");
    } else if (line.mentions("bandwidth-test") || line.mentions("bandwidth_test") ||
               line.mentions("copysim bench") || line.mentions("copysim-bench")) {
      read_command(line, words);
    } else if (const auto cost = enum_named<Operation>(words[0]);
               cost && is_between(*cost, Operation::clock_read, Operation::wake_sleeping) &&
               words.size() == 2) {
      add({.operation = *cost}, Microseconds{to_number(words[1]).value_or(0)});
    }
    m_title = line;
  }

  void read_command(const Line& line, const Words& words) {
    // The program prints its own command line, without the environment.
    if (!line.mentions("launch command")) m_sdma = !line.mentions("hsa_enable_sdma=0");
    m_is_timed_by_cpu = std::ranges::count(words, "-c") != 0;
    if (std::ranges::count(words, "-b") != 0) m_both_ways = true;
    if (std::ranges::count(words, "-s") != 0) m_both_ways = false;
  }

  void read_banner(const Line& line, const Words& words) {
    const auto id = std::ranges::find(words, "id:");
    const bool is_gpu = line.mentions("type: gpu");
    if (id == words.end() || id + 1 == words.end() || !device_number(id[1]) ||
        (!is_gpu && !line.mentions("type: cpu"))) {
      if (m_lines.empty()) return;
      throw line.error("expected a banner such as 'Src Device Id: 0 Src Device Type: Cpu'");
    }
    (line.mentions("src") ? m_source : m_destination) = Device{is_gpu, *device_number(id[1])};
  }

  /// Nothing for a row that was cut off, which only the last of its table can be.
  std::optional<Cells> cells_of(const Line& line, std::span<const std::string> words,
                                std::size_t count) {
    if (words.size() > count) {
      throw line.error(
          fmt::format("this row has {} values, but its header has {}; a decimal "
                      "point must be a dot",
                      words.size(), count));
    }
    const auto first_decimal = std::ranges::find_if(
        words, [](const std::string& word) { return word.find('.') != std::string::npos; });
    const bool lacks_digits = first_decimal != words.end() && words.back() != "n/a" &&
                              (words.back().find('.') == std::string::npos ||
                               decimals_of(words.back()) < decimals_of(*first_decimal));
    if (words.size() < count || lacks_digits || (m_lines.empty() && words.back().size() < 3)) {
      m_observed.notes.push_back(line.place + ": left out a row that is cut off.");
      return std::nullopt;
    }
    Cells cells;
    for (const std::string& word : words) {
      cells.push_back(to_number(word));
      if (!cells.back() && word != "n/a")
        throw line.error(fmt::format("'{}' is not a number", word));
    }
    return cells;
  }

  void read_matrix(const Line& header, const Words& columns) {
    const bool is_bandwidth = m_title.mentions("directional") && m_title.mentions("bandwidth");
    const bool is_distance = m_title.mentions("numa distance");
    const bool is_status = m_title.mentions("peer status");
    const bool is_access = m_title.mentions("device access");
    if (!is_bandwidth && !is_distance && !is_access && !is_status) return;
    if (is_bandwidth && m_listed.empty()) {
      throw header.error("this matrix needs the 'Device: 0, ...' lines that came before it");
    }
    while (!m_lines.empty()) {
      const Words words = words_of(m_lines.front().text);
      const std::optional<std::uint32_t> from =
          words.empty() ? std::nullopt : device_number(words[0]);
      if (!from) break;
      const Line& line = take();
      const Cells cells =
          cells_of(line, std::span{words}.subspan(1), columns.size()).value_or(Cells{});
      for (std::size_t index = 0; index < cells.size(); ++index) {
        const std::optional<std::uint32_t> to = device_number(columns[index]);
        if (!to) throw header.error(fmt::format("'{}' is not a device number", columns[index]));
        const double value = cells[index].value_or(0);
        if (is_access) m_access[{*from, *to}] = value != 0;
        // Access one way between a CPU and a GPU is the GPU's.
        if (is_status && value == 1 && !is_listed_gpu(*from)) m_access[{*from, *to}] = false;
        // Where nothing else says, a distance or a rate between two GPUs shows that they are peers.
        if ((is_distance || (is_bandwidth && value != 0)) && is_listed_gpu(*from) &&
            is_listed_gpu(*to)) {
          m_access.try_emplace({*from, *to}, value != 0);
        }
        if (value == 0) continue;
        if (is_distance)
          m_distances[{*from, *to}] = static_cast<std::uint32_t>(std::min(value, 1e6));
        if (is_bandwidth) add_bandwidth(line, {*from, *to}, Bandwidth{value});
      }
    }
  }

  [[nodiscard]] bool is_listed_gpu(std::uint32_t number) const {
    return m_listed.contains(number) && m_listed.at(number);
  }

  void add_bandwidth(const Line& line, Pair ends, Bandwidth rate) {
    if (!m_listed.contains(ends.first) || !m_listed.contains(ends.second)) {
      throw line.error("this row names a device that no 'Device:' line lists");
    }
    const bool both_ways = m_both_ways.value_or(false);
    if (both_ways && ends.first > ends.second) return;
    if (!std::exchange(m_has_matrix, true)) {
      m_observed.notes.push_back(
          fmt::format("Matrices are taken to copy {} bytes; --matrix-size changes that.",
                      m_matrix_size.count()));
    }
    // A copy within one device counts its read and its write.
    const std::uint64_t counted = both_ways || ends.first == ends.second ? 2 : 1;
    add_copy({m_listed[ends.first], ends.first}, {m_listed[ends.second], ends.second},
             m_matrix_size, m_matrix_size * counted / rate);
  }

  void read_size_table(const Line& header, const Words& columns) {
    const bool is_sweep = header.mentions("min time");
    if (is_sweep && (!m_source || !m_destination)) {
      throw header.error("this table needs the Src and Dst banners that came before it");
    }
    if (is_sweep && !m_both_ways) {
      throw header.error("nothing says if this table is one-way; keep the command line above it");
    }
    if (!is_sweep && (m_title.mentions("copy engine") || m_title.mentions("hcc"))) return;

    while (!m_lines.empty()) {
      const Words words = words_of(m_lines.front().text);
      const std::optional<Bytes> size = size_label(words);
      if (!size) break;
      const auto cells =
          cells_of(take(), std::span{words}.subspan(2), is_sweep ? 4 : columns.size());
      if (cells && is_sweep) {
        add_copy(*m_source, *m_destination, *size, Microseconds{cells->at(2).value_or(0)});
      }
      for (std::size_t index = 0; cells && !is_sweep && index < columns.size(); ++index) {
        add_cost(columns[index], *size, cells->at(index).value_or(0));
      }
    }
    m_source = m_destination = std::nullopt;
  }

  /// The bench prints CPU copies as rates, under shortened names.
  void add_cost(const std::string& column, Bytes size, double value) {
    for (const std::string prefix : {"", "cpu_", "cpu_copy_"}) {
      const std::optional<Operation> operation = enum_named<Operation>(prefix + column);
      if (!operation || value == 0 ||
          !is_between(*operation, Operation::submit_only, Operation::unpin)) {
        continue;
      }
      // Three decimals say little of a low rate.
      if (!prefix.empty() && value < 0.1) continue;
      add({.operation = *operation, .bytes = size},
          prefix.empty() ? FractionalTime{Microseconds{value}} : size / Bandwidth{value});
    }
  }

  void add_copy(Device from, Device to, Bytes size, FractionalTime time) {
    const bool both_ways = m_both_ways.value_or(false);
    add({.operation = both_ways ? Operation::copy_both_ways : Operation::copy, .bytes = size}, time,
        from, to);
  }

  void add(Experiment experiment, FractionalTime time, Device from = {}, Device to = {}) {
    experiment.sdma = m_sdma;
    if (time > Time::zero()) {
      m_observed.rows.push_back({experiment, time, from, to, std::nullopt, m_is_timed_by_cpu});
    }
  }

  std::span<const Line> m_lines;
  Bytes m_matrix_size;
  Observations m_observed;
  Line m_title;
  bool m_sdma = true;
  bool m_is_timed_by_cpu = false;
  bool m_has_matrix = false;
  std::optional<bool> m_both_ways;
  std::optional<Device> m_source;
  std::optional<Device> m_destination;
  std::map<std::uint32_t, bool> m_listed;  ///< Whether each device is a GPU.
  std::map<Pair, std::uint32_t> m_distances;
  std::map<Pair, bool> m_access;
};

}  // namespace

Observations read_log(const std::vector<Line>& lines, Bytes matrix_size) {
  return LogReader(lines, matrix_size).read();
}

}  // namespace copysim::accuracy
