#include "cli/accuracy/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <functional>
#include <map>

#include "common/csv.h"

namespace copysim::accuracy {
namespace {

using Cells = std::vector<std::string>;

constexpr std::array size_ranges{"Below 64 KiB", "To 16 MiB", "From 16 MiB"};

std::size_t size_range_of(Bytes size) { return size < 64_KiB ? 0 : size < 16_MiB ? 1 : 2; }

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string markdown_table(std::vector<Cells> lines) {
  std::vector<std::size_t> widths(lines.front().size());
  for (Cells& line : lines) {
    for (std::size_t index = 0; index < line.size(); ++index) {
      boost::replace_all(line[index], "|", "\\|");
      widths[index] = std::max(widths[index], line[index].size());
    }
  }
  Cells rule;
  for (const std::size_t width : widths) rule.emplace_back(width, '-');
  lines.insert(lines.begin() + 1, rule);
  std::string text;
  for (const Cells& line : lines) {
    for (std::size_t index = 0; index < line.size(); ++index) {
      text += fmt::format("| {:<{}} ", line[index], widths[index]);
    }
    text += "|\n";
  }
  return text;
}

std::string table_by(const Comparisons& comparisons, const char* title,
                     const std::function<std::string(const Measurement&)>& label_of) {
  struct Group {
    Errors all;
    std::array<Errors, size_ranges.size()> by_size;
  };
  std::map<std::pair<Kind, std::string>, Group> groups;
  for (const Comparison& each : comparisons) {
    const std::string label = label_of(each.row);
    if (label.empty()) continue;
    Group& group = groups[{each.row.kind, label}];
    group.all.add(each);
    group.by_size.at(size_range_of(each.row.bytes())).add(each);
  }

  std::vector<Cells> lines{{"Kind", title, "Rows", "Mean", "Worst"}};
  lines[0].insert(lines[0].end(), size_ranges.begin(), size_ranges.end());
  for (const auto& [key, group] : groups) {
    Cells& line = lines.emplace_back(Cells{std::string{name_of(key.first)}, key.second,
                                           std::to_string(group.all.rows),
                                           percent(group.all.mean()), percent(group.all.worst)});
    for (const Errors& range : group.by_size) {
      line.push_back(range.rows == 0
                         ? ""
                         : fmt::format("{} ({})", percent(range.mean()), percent(range.worst)));
    }
  }
  return markdown_table(lines);
}

std::string fault_table(const Comparisons& comparisons) {
  std::map<Cells, Errors> faults;
  for (const Comparison& each : comparisons) {
    if (!each.row.fault.empty())
      faults[{each.row.dataset, each.row.path, each.row.fault}].add(each);
  }
  if (faults.empty()) return {};
  std::vector<Cells> lines{{"Excluded", "Path", "Rows", "Mean", "Reason"}};
  for (const auto& [key, errors] : faults) {
    lines.push_back({key[0], key[1], std::to_string(errors.rows), percent(errors.mean()), key[2]});
  }
  Errors with_faults;
  for (const Comparison& each : comparisons) {
    if (each.row.kind == Kind::copies) with_faults.add(each);
  }
  return fmt::format("\n{}\nWith those rows, the mean error of copies is {}.\n",
                     markdown_table(lines), percent(with_faults.mean()));
}

}  // namespace

Comparisons compare(const std::vector<Measurement>& rows,
                    const std::vector<FractionalTime>& times) {
  Comparisons comparisons;
  for (const Measurement& row : rows) comparisons.push_back({row, times.at(comparisons.size())});
  return comparisons;
}

void Errors::add(const Comparison& comparison) {
  ++rows;
  sum += std::abs(comparison.error());
  worst = std::max(worst, std::abs(comparison.error()));
}

Errors errors_of(const Comparisons& comparisons) {
  Errors errors;
  for (const Comparison& each : comparisons) {
    if (each.row.fault.empty()) errors.add(each);
  }
  return errors;
}

std::string error_tables(const Comparisons& comparisons) {
  const auto sound = [](const Measurement& row, const std::string& label) {
    return row.fault.empty() ? label : "";
  };
  const auto machine = [&](const Measurement& row) { return sound(row, row.setup.machine); };
  const auto path = [&](const Measurement& row) { return sound(row, row.path); };
  const auto all = [&](const Measurement& row) { return sound(row, "all"); };
  return table_by(comparisons, "Machines", all) + '\n' + table_by(comparisons, "Machine", machine) +
         '\n' + table_by(comparisons, "Path", path) + fault_table(comparisons);
}

std::string to_csv(const Comparisons& comparisons) {
  CsvWriter csv;
  csv.text("machine", "dataset", "kind", "path", "route", "operation", "bytes", "chunk_bytes",
           "buffers", "measured_us", "simulated_us", "error_percent", "excluded")
      .end_row();
  for (const auto& each : comparisons) {
    const Measurement& row = each.row;
    const Experiment& experiment = row.experiments.front();
    csv.text(row.setup.machine, row.dataset, name_of(row.kind), row.path, row.route,
             name_of(experiment.operation));
    csv.number(experiment.bytes.count())
        .number(experiment.chunk.count())
        .number(experiment.buffers);
    csv.number(fmt::format("{:.3f}", row.time.count() / 1000));
    csv.number(fmt::format("{:.3f}", each.simulated.count() / 1000));
    csv.number(fmt::format("{:.2f}", 100 * each.error()));
    csv.text(row.fault.empty() ? "false" : "true").end_row();
  }
  return csv.take();
}

}  // namespace copysim::accuracy
