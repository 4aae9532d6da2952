#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "cli/accuracy/observations.h"

namespace copysim::accuracy {
namespace {

/// It numbers CPUs and GPUs apart, and rocm-bandwidth-test numbers the GPUs after the CPUs.
std::optional<Device> device_at(std::span<const std::string> words, std::uint32_t cpus) {
  if (words.size() < 2 || (words[0] != "cpu" && words[0] != "gpu")) return std::nullopt;
  const std::optional<double> index = to_number(words[1]);
  if (!index || *index > 1024) return std::nullopt;
  const bool is_gpu = words[0] == "gpu";
  return Device{is_gpu, (is_gpu ? cpus : 0) + static_cast<std::uint32_t>(*index)};
}

Bytes size_above(std::span<const Line> lines, const Line& header) {
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    if (!line->text.starts_with("bytes per direction")) continue;
    const double size = to_number(words_of(line->text).back()).value_or(0);
    if (size < 1 || size > largest_measurement.as_double()) {
      throw line->error("the size must be from 1 byte to 4 GiB");
    }
    return Bytes{static_cast<std::uint64_t>(size)};
  }
  throw header.error("this table needs the line 'Bytes Per Direction' that came before it");
}

void read_row(const Line& line, const std::vector<Device>& columns, const Experiment& copy,
              Observations& observed) {
  const std::vector<std::string> words = words_of(line.text);
  const Device from = *device_at(words, observed.cpus);
  const std::span cells = std::span{words}.subspan(3);
  const std::string& last = words.back();
  if (cells.size() > columns.size()) {
    throw line.error("this row has more values than its header; a decimal point must be a dot");
  }
  if (cells.size() < columns.size() || (last != "n/a" && last.find('.') != last.size() - 3) ||
      last.size() < 3) {
    return observed.notes.push_back(line.place + ": left out a row that is cut off.");
  }
  for (std::size_t index = 0; from.is_gpu && index < cells.size(); ++index) {
    const std::optional<double> rate = to_number(cells[index]);
    if (!rate && cells[index] != "n/a")
      throw line.error(fmt::format("'{}' is not a number", cells[index]));
    const bool has_rate = rate.value_or(0) > 0;
    if (columns[index].is_gpu && columns[index] != from)
      observed.access[{from, columns[index]}] = has_rate;
    if (has_rate)
      observed.rows.push_back({copy, copy.bytes / Bandwidth{*rate}, from, columns[index]});
  }
}

}  // namespace

std::optional<Observations> read_transferbench(const std::vector<Line>& lines) {
  const auto header = std::ranges::find_if(
      lines, [](const Line& line) { return line.text.starts_with("src+exe"); });
  if (header == lines.end()) return std::nullopt;
  if (header == lines.begin() || !header[-1].mentions("unidirectional")) {
    throw header->error("this table needs the title 'Unidirectional copy ...' just above it");
  }
  const Experiment copy{.sdma = header[-1].mentions("dma"),
                        .bytes = size_above({lines.begin(), header}, *header)};

  const std::vector<std::string> words = words_of(header->text);
  Observations observed{.cpus = static_cast<std::uint32_t>(std::ranges::count(words, "cpu")),
                        .gpus = static_cast<std::uint32_t>(std::ranges::count(words, "gpu"))};
  std::vector<Device> columns;
  for (std::size_t index = 1; index < words.size(); index += 2) {
    const std::optional<Device> device = device_at(std::span{words}.subspan(index), observed.cpus);
    if (!device) throw header->error("expected columns such as 'CPU 00' and 'GPU 00'");
    columns.push_back(*device);
  }
  for (auto line = header + 1; line != lines.end(); ++line) {
    const std::vector<std::string> row = words_of(line->text);
    if (row.size() < 3 || !device_at(row, observed.cpus)) break;
    read_row(*line, columns, copy, observed);
  }
  observed.notes.push_back(
      fmt::format("TransferBench's GPU 00 is device {}. Not used: its two-way table, and its rows "
                  "of CPUs, which copy with "
                  "several threads.",
                  observed.cpus));
  return observed;
}

}  // namespace copysim::accuracy
