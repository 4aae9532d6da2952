// An edit moves lines, so a line's number cannot identify it. Lines are paired in rounds, from the
// surest likeness to the weakest. Among equally good partners, a line takes the one whose position
// among its function's calls is nearest to its own.

#include "cli/check/slower_lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "common/readable.h"

namespace copysim::check {
namespace {

using traces::SiteTotals;

constexpr std::size_t most_slower_lines = 5;

struct RankedLine {
  const SiteTotals* totals = nullptr;
  std::string file;  ///< Without its folder, which differs between checkouts.
  std::optional<traces::Direction> direction;
  int rank = 0;  ///< Among the calls of its name in its function.
  const SiteTotals* partner = nullptr;
};

std::vector<RankedLine> ranked(const std::vector<SiteTotals>& sites) {
  std::vector<RankedLine> lines;
  for (const SiteTotals& each : sites) {
    RankedLine& line = lines.emplace_back(RankedLine{&each});
    if (each.site.line) line.file = each.site.file_name();
    if (const auto route = each.main_route()) line.direction = route->direction;
  }
  std::ranges::stable_sort(lines, {},
                           [](const RankedLine& line) { return line.totals->site.line; });
  std::map<std::array<std::string, 3>, int> seen;
  for (RankedLine& line : lines) {
    line.rank = seen[{line.file, line.totals->site.function, line.totals->site.call}]++;
  }
  return lines;
}

/// The round in which two lines may be paired, counted from 0.
std::optional<int> likeness(const RankedLine& one, const RankedLine& other) {
  const SiteTotals& a = *one.totals;
  const SiteTotals& b = *other.totals;
  const bool same_function = one.file == other.file && a.site.function == b.site.function;
  const bool same_call = a.site.call == b.site.call;
  const bool same_way = one.direction == other.direction;
  const bool same_data = same_way && a.bytes == b.bytes;
  if (same_function && same_call && same_way) {
    if (!same_data) return 3;
    return a.count == b.count && a.routes == b.routes ? 0 : 1;
  }
  if (same_data && (same_function || same_call)) return 2;
  if (same_function && same_way) return 4;
  if (same_function && same_call && a.site.line == b.site.line) return 5;
  return std::nullopt;
}

/// Without debug information, all of a function's calls of one name are one site.
bool has_lines(const std::vector<SiteTotals>& sites) {
  return std::ranges::any_of(sites,
                             [](const SiteTotals& each) { return each.site.line.has_value(); });
}

void pair_up(std::vector<RankedLine>& before, std::vector<RankedLine>& now) {
  struct Candidate {
    std::pair<int, int> doubt;
    RankedLine* old = nullptr;
    RankedLine* fresh = nullptr;
  };
  std::vector<Candidate> candidates;
  for (RankedLine& fresh : now) {
    for (RankedLine& old : before) {
      if (const std::optional<int> round = likeness(old, fresh)) {
        candidates.push_back({{*round, std::abs(old.rank - fresh.rank)}, &old, &fresh});
      }
    }
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::doubt);
  for (const auto& [doubt, old, fresh] : candidates) {
    if (old->partner != nullptr || fresh->partner != nullptr) continue;
    old->partner = fresh->totals;
    fresh->partner = old->totals;
  }
}

std::string describe_rise(const SiteTotals& before, const SiteTotals& now) {
  std::string text = fmt::format("slower line: {} {}", now.site.place(), now.site.call);
  if (before.site.place() != now.site.place() || before.site.call != now.site.call) {
    text += fmt::format(" (was {} {})", before.site.place(), before.site.call);
  }
  text += fmt::format(" takes {} instead of {} (+{})", readable(now.elapsed),
                      readable(before.elapsed), readable(now.elapsed - before.elapsed));
  if (now.count != before.count) {
    text += fmt::format("; calls: {} instead of {}", readable(now.count), readable(before.count));
  }
  if (now.bytes != before.bytes) {
    text += fmt::format("; {} instead of {}", readable(now.bytes), readable(before.bytes));
  }
  if (now.path() != before.path())
    text += fmt::format("; {} instead of {}", now.path(), before.path());
  return text;
}

}  // namespace

std::vector<std::string> slower_lines(const std::vector<SiteTotals>& baseline,
                                      const std::vector<SiteTotals>& current) {
  if (baseline.empty() || has_lines(baseline) != has_lines(current)) return {};
  std::vector<RankedLine> before = ranked(baseline);
  std::vector<RankedLine> now = ranked(current);
  pair_up(before, now);

  std::multimap<Time, std::string, std::greater<>> rises;
  for (const RankedLine& line : now) {
    const SiteTotals& fresh = *line.totals;
    if (line.partner != nullptr) {
      const Time rise = fresh.elapsed - line.partner->elapsed;
      if (rise * 100 > line.partner->elapsed)
        rises.emplace(rise, describe_rise(*line.partner, fresh));
    } else if (fresh.elapsed > Time::zero()) {
      rises.emplace(fresh.elapsed,
                    fmt::format("new line: {} {} takes {} ({})", fresh.site.place(),
                                fresh.site.call, readable(fresh.elapsed), fresh.path()));
    }
  }
  std::vector<std::string> texts;
  for (auto& [rise, text] : rises) {
    if (texts.size() < most_slower_lines) texts.push_back(std::move(text));
  }
  return texts;
}

}  // namespace copysim::check
