#include "cli/sweep/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/input_error.h"
#include "common/readable.h"

namespace copysim::sweep {
namespace {

const Axis* find_axis(const Question& question, const std::string& name) {
  const auto found = std::ranges::find(question.axes, name, &Axis::name);
  return found == question.axes.end() ? nullptr : &*found;
}

bool is_setting(const Axis& axis) { return axis.name != size_axis && axis.name != direction_axis; }

/// Every combination of the axes that are not named.
std::vector<Point> grid_without(const Question& question, const std::set<std::string>& names) {
  std::vector<Axis> axes = question.axes;
  std::erase_if(axes, [&](const Axis& axis) { return names.contains(axis.name); });
  return grid_of(axes);
}

std::vector<Row> best_of(const std::vector<Row>& rows) {
  std::vector<Row> best;
  std::map<Point, std::size_t> places;
  for (const Row& row : rows) {
    if (!row.outcome.time) continue;
    Point work = row.point;
    std::erase_if(work, [](const auto& entry) { return is_setting({entry.first}); });
    const auto [place, is_new] = places.try_emplace(work, best.size());
    if (is_new) best.push_back(row);
    if (!is_new && row.outcome.time == best[place->second].outcome.time) ++best[place->second].ties;
    if (*row.outcome.time < *best[place->second].outcome.time) best[place->second] = row;
  }
  return best;
}

/// For each threshold, in the order of `Thresholds`.
std::array<Contest, 3> threshold_contests(const Subject& subject, const Point& fixed) {
  const auto contest = [&](const char* direction, std::vector<std::string> modes) {
    Contest result{fixed, mode_axis, std::move(modes)};
    result.fixed[direction_axis] = direction;
    return result;
  };
  std::array contests{contest("h2d", {"direct", "staged", "pin"}),
                      contest("h2d", {"staged", "pin"}), contest("d2h", {"staged", "pin"})};
  if (!subject.machine_at(fixed).gpu.large_bar) contests.front().rivals.clear();
  return contests;
}

std::string everywhere(const std::string& winner, std::span<const std::uint64_t> sizes) {
  return fmt::format("no crossover: {} is fastest from {} to {}", winner,
                     readable(Bytes{sizes.front()}), readable(Bytes{sizes.back()}));
}

Thresholds::Setting direct_threshold(const Standing& standing,
                                     std::span<const std::uint64_t> sizes) {
  if (standing.contest.rivals.empty()) return {0, "the BAR is small", {{0, 0}}};
  if (standing.first_winner != "direct")
    return {{}, "no crossover: direct is not fastest even for the smallest size"};
  if (standing.crossovers.empty()) return {{}, everywhere("direct", sizes)};
  const Crossover& first = standing.crossovers.front();
  return {first.above, fmt::format("{} overtakes direct here", first.to)};
}

Thresholds::Setting pin_threshold(const Standing& standing, std::span<const std::uint64_t> sizes) {
  if (standing.crossovers.empty()) {
    return {{}, everywhere(standing.first_winner, sizes)};
  }
  const Crossover& last = standing.crossovers.back();
  if (last.to == "pin") return {last.below, "pin overtakes staged here"};
  return {{},
          fmt::format("pin wins at some sizes, but staged does from {} up",
                      readable(Bytes{last.above}))};
}

using ThresholdRule = Thresholds::Setting (*)(const Standing&, std::span<const std::uint64_t>);

/// Finds the threshold again with the guesses at their extremes.
Thresholds::Setting with_range(ThresholdRule rule, const Standing& standing,
                               std::span<const std::uint64_t> sizes, const Subject& subject,
                               const Evaluate& evaluate) {
  Thresholds::Setting setting = rule(standing, sizes);
  if (!setting.size || setting.range) return setting;
  const Crossover& crossover =
      rule == direct_threshold ? standing.crossovers.front() : standing.crossovers.back();
  const Extremes extremes = find_extremes(
      {standing.contest.fixed, mode_axis, {crossover.from, crossover.to}}, crossover.above,
      [&](const Point& point) { return subject.machine_at(point); }, evaluate);
  setting.guesses = extremes.keys;

  std::vector<Contest> contests(2, standing.contest);
  for (std::size_t index = 0; index < contests.size(); ++index) {
    contests[index].fixed.insert(extremes.changes.at(index).begin(),
                                 extremes.changes.at(index).end());
  }
  std::set<std::uint64_t> found{*setting.size};
  for (const Standing& extreme : find_crossovers(contests, sizes, evaluate)) {
    const std::optional<std::uint64_t> size = rule(extreme, sizes).size;
    if (!size) return setting;
    found.insert(*size);
  }
  setting.range = {*found.begin(), *found.rbegin()};
  return setting;
}

std::vector<Contest> contests_of(const Question& question) {
  std::vector<Contest> contests;
  if (question.wants_thresholds) {
    for (const Point& fixed : grid_without(question, {size_axis, direction_axis, mode_axis})) {
      std::ranges::copy(threshold_contests(question.subject, fixed), std::back_inserter(contests));
    }
  } else if (!question.compared.empty()) {
    for (const Point& fixed : grid_without(question, {size_axis, question.compared})) {
      contests.push_back(
          {fixed, question.compared, find_axis(question, question.compared)->values});
    }
  }
  return contests;
}

void choose_compared_axis(Question& question) {
  const bool has_sizes = find_axis(question, size_axis) != nullptr;
  if (!question.compared.empty()) {
    if (has_sizes && question.compared != size_axis &&
        find_axis(question, question.compared) != nullptr)
      return;
    throw InputError(
        fmt::format("--compare {} needs --vary for that axis, and for size", question.compared));
  }
  for (const Axis& axis : question.axes) {
    if (!has_sizes || !is_setting(axis) || axis.values.size() < 2) continue;
    if (question.compared.empty() || axis.name == mode_axis) question.compared = axis.name;
  }
}

}  // namespace

std::vector<Point> prepare(Question& question) {
  std::vector<Axis>& axes = question.axes;
  if (question.subject.is_bench() && find_axis(question, size_axis) == nullptr) {
    axes.push_back(parse_axis(question.wants_thresholds ? "size=64..64M:x4" : "size=1K..64M:x4"));
  }
  if (question.wants_thresholds) {
    axes.insert(axes.begin(), {direction_axis, {"h2d", "d2h"}});
    axes.push_back({mode_axis, {"direct", "staged", "pin"}});
  }
  if (axes.empty()) throw InputError("there is nothing to vary; give --vary NAME=VALUES");
  for (const Axis& axis : axes) {
    question.subject.check(axis);
    if (std::ranges::count(axes, axis.name, &Axis::name) > 1) {
      throw InputError(fmt::format("{} is varied twice", axis.name));
    }
  }
  choose_compared_axis(question);
  if (question.wants_shifts && question.compared.empty()) {
    throw InputError("--sensitivity needs crossovers, so vary size and another axis");
  }

  std::vector<Point> points = grid_of(axes);
  if (!question.wants_thresholds) return points;
  // The engine has no threshold for reading through the BAR.
  std::erase_if(points, [&](const Point& point) {
    return point.at(mode_axis) == "direct" &&
           (point.at(direction_axis) == "d2h" || !question.subject.machine_at(point).gpu.large_bar);
  });
  return points;
}

Findings answer(const Question& question, std::span<const Point> points, const Evaluate& evaluate) {
  Findings findings;
  const std::vector<Outcome> outcomes = evaluate(points);
  for (std::size_t index = 0; index < points.size(); ++index) {
    findings.rows.push_back({points[index], outcomes[index]});
  }
  if (std::ranges::any_of(question.axes, is_setting)) findings.best = best_of(findings.rows);
  if (question.compared.empty() || findings.best.empty()) return findings;

  std::vector<std::uint64_t> sizes;
  for (const std::string& size : find_axis(question, size_axis)->values)
    sizes.push_back(std::stoull(size));
  std::vector<Standing>& standings = findings.standings;
  standings = find_crossovers(contests_of(question), sizes, evaluate);
  for (std::size_t first = 0; question.wants_thresholds && first < standings.size(); first += 3) {
    Point fixed = standings[first].contest.fixed;
    fixed.erase(direction_axis);
    const auto setting = [&](ThresholdRule rule, std::size_t index) {
      return with_range(rule, standings[first + index], sizes, question.subject, evaluate);
    };
    findings.thresholds.push_back({fixed, setting(direct_threshold, 0), setting(pin_threshold, 1),
                                   setting(pin_threshold, 2)});
  }
  std::erase_if(standings, [](const Standing& standing) { return standing.first_winner.empty(); });
  if (question.wants_shifts) {
    find_shifts(
        standings, sizes, [&](const Point& point) { return question.subject.machine_at(point); },
        evaluate);
  }
  return findings;
}

}  // namespace copysim::sweep
