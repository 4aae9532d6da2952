#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <nlohmann/json.hpp>

#include "cli/report/page.h"
#include "cli/report/pages.h"
#include "cli/sweep/axis.h"
#include "common/input_error.h"
#include "common/readable.h"

namespace copysim::report {
namespace {

using nlohmann::json;
using sweep::Point;

constexpr std::size_t most_charts = 12;
constexpr std::size_t most_series = 12;
constexpr std::size_t most_table_rows = 2000;

std::optional<double> as_number(const std::string& text) {
  double value = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && *rest == '\0' ? std::optional{value} : std::nullopt;
}

/// Which axis runs along each chart, and which one gives its series. The rest tell charts apart.
struct Layout {
  explicit Layout(const json& sweep) : compared(sweep.at("compared").get<std::string>()) {
    std::vector<sweep::Axis> axes;
    for (const json& axis : sweep.at("axes")) axes.push_back({axis.at("name"), axis.at("values")});
    std::ranges::stable_sort(axes, std::greater{}, [](const sweep::Axis& axis) {
      return std::pair{axis.name == sweep::size_axis, axis.values.size()};
    });
    along = axes.at(0);
    if (compared.empty() && axes.size() > 1) compared = axes[1].name;
    is_numeric = std::ranges::all_of(
        along.values, [](const auto& value) { return as_number(value).has_value(); });
    is_bandwidth = along.name == sweep::size_axis && sweep.at("metric") == "copy";
  }

  [[nodiscard]] Chart empty_chart() const {
    Chart chart{.x = {along.name}, .y = {"time", "ns", along.name == sweep::size_axis}};
    if (is_bandwidth) chart.y = {"bandwidth", "GB/s", true};
    if (!is_numeric) {
      chart.labels = along.values;
      return chart;
    }
    const auto [low, high] = std::ranges::minmax(along.values, {}, as_number);
    chart.x.logarithmic = *as_number(low) > 0 && *as_number(high) >= 30 * *as_number(low);
    if (along.name == sweep::size_axis || sweep::display(along.name, high) != high)
      chart.x.unit = "bytes";
    return chart;
  }

  sweep::Axis along;
  std::string compared;
  bool is_numeric = false;
  bool is_bandwidth = false;
};

std::map<Point, Chart> charts_of(const json& sweep, const Layout& layout) {
  std::map<Point, Chart> charts;
  const Chart empty = layout.empty_chart();
  for (const json& row : sweep.at("rows")) {
    if (!row.contains("time_ns")) continue;
    Point fixed = row.at("point").get<Point>();
    const std::string value = fixed.at(layout.along.name);
    std::string name = sweep.at("metric").get<std::string>() + " time";
    if (!layout.compared.empty())
      name = sweep::display(Point{{layout.compared, fixed.at(layout.compared)}});
    fixed.erase(layout.along.name);
    fixed.erase(layout.compared);
    if (!charts.contains(fixed) && charts.size() == most_charts) continue;

    std::vector<Chart::Series>& all = charts.try_emplace(fixed, empty).first->second.series;
    auto series = std::ranges::find(all, name, &Chart::Series::name);
    if (series == all.end() && all.size() == most_series) continue;
    if (series == all.end()) series = all.insert(series, {name});
    const double x = layout.is_numeric
                         ? *as_number(value)
                         : std::ranges::find(empty.labels, value) - empty.labels.begin();
    const double time = row["time_ns"].get<double>();
    const std::pair point{x, layout.is_bandwidth ? x / std::max(time, 1.0) : time};
    series->points.insert(std::ranges::upper_bound(series->points, point), point);
  }

  for (const json& crossover : sweep.at("crossovers")) {
    const auto chart = charts.find(crossover.at("fixed").get<Point>());
    if (chart == charts.end()) continue;
    const Bytes size{crossover.at("above_bytes").get<std::uint64_t>()};
    const auto rival = [&](const char* key) {
      return sweep::display(layout.compared, crossover.at(key));
    };
    chart->second.marks.push_back(
        {size.as_double(),
         fmt::format("{} overtakes {} at {}", rival("to"), rival("from"), readable(size))});
  }
  return charts;
}

void add_points(Page& page, const json& sweep) {
  Texts columns;
  for (const json& axis : sweep.at("axes")) columns.push_back(axis.at("name"));
  std::vector<Texts> rows;
  for (const json& row : sweep.at("rows")) {
    if (rows.size() == most_table_rows) break;
    Texts& cells = rows.emplace_back();
    for (const std::string& axis : columns)
      cells.push_back(sweep::display(axis, row.at("point").at(axis)));
    cells.push_back(row.contains("time_ns") ? readable(Time{row["time_ns"].get<Time::rep>()})
                                            : "failed: " + row.value("error", ""));
  }
  columns.emplace_back("time");
  page.section("Points", Page::Style::wide);
  page.table(columns, rows);
  page.caption(fmt::format(
      "This page stops at {} charts of {} series, and {} rows. sweep.csv has every point.",
      most_charts, most_series, most_table_rows));
}

std::string page_of(const json& sweep) {
  if (sweep.at("format") != 1) throw InputError("its format needs a later release of copysim");
  Page page("Sweep of " + sweep.at("subject").get<std::string>(),
            fmt::format("{} points from {}, simulated by copysim, model version {}",
                        sweep.at("rows").size(), sweep.at("machine").get<std::string>(),
                        sweep.at("model_version").dump()));
  const Layout layout(sweep);
  const std::map<Point, Chart> charts = charts_of(sweep, layout);
  for (const auto& [fixed, chart] : charts) {
    page.section(
        fmt::format("{} against {}{}{}", layout.is_bandwidth ? "Bandwidth" : "Time",
                    layout.along.name, fixed.empty() ? "" : ", at ", sweep::display(fixed)),
        charts.size() == 1 ? Page::Style::wide : Page::Style::half);
    page.chart(chart);
  }
  if (!sweep.at("conclusions").empty()) {
    page.section("Conclusions", Page::Style::wide);
    page.lines(sweep["conclusions"]);
  }
  add_points(page, sweep);
  return page.finish();
}

}  // namespace

std::string sweep_page(const std::filesystem::path& file) {
  try {
    return page_of(json::parse(std::ifstream(file)));
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{} is not a sweep that this release can read: {}", file.string(),
                                 error.what()));
  }
}

}  // namespace copysim::report
