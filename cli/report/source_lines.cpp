#include "cli/report/source_lines.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/readable.h"

namespace copysim::report {
namespace {

constexpr std::size_t most_source_rows = 50;
constexpr std::size_t most_critical_steps = 10;

std::string share_of_run(Time time, const traces::Summary& summary) {
  return fmt::format("{:.1f}%",
                     100 * (FractionalTime{time} / std::max(summary.simulated, Time{1})));
}

void say_what_is_left_out(Page& page, std::size_t count) {
  if (count <= most_source_rows) return;
  page.caption(fmt::format("summary.json has {} more.", count - most_source_rows));
}

}  // namespace

void add_source_lines(Page& page, const traces::Summary& summary) {
  if (summary.sites.empty()) return;
  std::vector<Texts> rows;
  for (const traces::SiteTotals& site : summary.sites) {
    if (rows.size() < most_source_rows) rows.push_back(site.cells());
  }
  page.section("The costliest source lines", Page::Style::wide);
  page.table(traces::SiteTotals::columns, rows, traces::SiteTotals::text_columns);
  say_what_is_left_out(page, summary.sites.size());
  page.caption(
      "The time includes pinning and staging, and leaves out waiting behind other work. The gain "
      "is how much sooner the run would end if that line alone took no time.");
  for (const std::string& note : notes_on(summary.sites)) page.caption(note);
}

void add_critical_path(Page& page, const traces::Summary& summary) {
  if (summary.critical_path.empty()) return;
  std::vector<Texts> rows;
  const auto add = [&](const std::string& line, const std::string& call, Time time) {
    if (time > Time::zero())
      rows.push_back({line, call, readable(time), share_of_run(time, summary)});
  };
  Time in_calls{};
  Time in_other_calls{};
  for (const traces::CriticalStep& step : summary.critical_path) {
    in_calls += step.time;
    if (rows.size() < most_critical_steps) {
      add(step.site.place(), step.site.call, step.time);
    } else {
      in_other_calls += step.time;
    }
  }
  add("other lines", "", in_other_calls);
  add("start-up, sleeps and calls that are not recorded", "", summary.simulated - in_calls);
  page.section("The critical path", Page::Style::wide);
  page.table({"line", "call", "time", "of the run"}, rows, 2);
  page.caption(
      "The chain of calls, copies and kernels that decides when the run ends, summed by line. Time "
      "spent waiting goes to the work that was waited for. A kernel counts under its launch.");
  if (summary.releases.contains("HIP") &&
      std::ranges::any_of(rows, [](const Texts& row) { return row[1].starts_with("hsa_"); })) {
    page.caption("An HSA call on a line of HIP code is HIP's own, as when it starts up.");
  }
}

void add_ranges(Page& page, const traces::Summary& summary) {
  if (summary.ranges.empty()) return;
  std::multimap<Time, Texts, std::greater<>> longest;
  for (const auto& [name, range] : summary.ranges) {
    longest.emplace(range.length,
                    Texts{name, range.sites.empty() ? "-" : range.sites.front().site.place(),
                          readable(range.count), readable(range.length),
                          readable(range.copy_time.value_or(Time::zero()))});
  }
  std::vector<Texts> rows;
  for (auto& [length, row] : longest) {
    if (rows.size() < most_source_rows) rows.push_back(std::move(row));
  }
  page.section("roctx ranges", Page::Style::wide);
  page.table({"range", "costliest line", "count", "time", "copy time"}, rows, 2);
  say_what_is_left_out(page, summary.ranges.size());
}

}  // namespace copysim::report
