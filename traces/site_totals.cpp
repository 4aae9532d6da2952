#include "traces/site_totals.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/readable.h"

namespace copysim::traces {
namespace {

/// Adds a word to a list, unless it is there.
void mention(std::vector<std::string_view>& words, std::string_view word) {
  if (!word.empty() && std::ranges::count(words, word) == 0) words.push_back(word);
}

std::string routes_in_words(const std::map<Route, Bytes>& routes) {
  constexpr auto in_full =
      name_list("pinned", "pageable, pinned in place", "pageable, staged", "through the BAR", "");
  constexpr auto in_short = name_list("pinned", "pageable", "pageable", "BAR", "");
  std::vector<std::string_view> ways;
  std::vector<std::string_view> engines;
  std::vector<std::string_view> paths;
  std::vector<std::string_view> short_paths;
  for (const auto& [route, bytes] : routes) {
    const auto path = static_cast<std::size_t>(route.path);
    const bool is_relayed = route.direction == Direction::p2p && route.path == Path::staged;
    mention(ways, route.is_fill ? "fill" : name_of(route.direction));
    mention(engines, name_of(route.engine));
    mention(paths, is_relayed ? "through the host" : in_full.at(path));
    mention(short_paths, is_relayed ? "through the host" : in_short.at(path));
  }
  return fmt::format("{} {}{}{}", fmt::join(ways, "+"), fmt::join(engines, "+"),
                     paths.empty() ? "" : ", ",
                     fmt::join(paths.size() > 1 ? short_paths : paths, "+"));
}

}  // namespace

std::optional<Route> SiteTotals::main_route() const {
  if (routes.empty()) return std::nullopt;
  return std::ranges::max_element(routes, {}, [](const auto& each) { return each.second; })->first;
}

bool SiteTotals::includes_computing() const {
  return std::ranges::any_of(routes,
                             [](const auto& each) { return each.first.engine == Engine::kernel; });
}

std::string SiteTotals::path() const {
  if (routes.empty()) return "pinning";
  std::string text = routes_in_words(routes);
  // A few pieces are usual: HIP splits a fill at its unaligned ends, and stages in chunks.
  constexpr std::uint64_t many_pieces = 8;
  if (count != 0 && transfers / count >= many_pieces) {
    text += fmt::format(", {} pieces a call", readable(transfers / count));
  }
  return text;
}

std::vector<std::string> SiteTotals::cells() const {
  const bool is_timed = elapsed > Time::zero();
  std::string rate = "-";
  if (is_timed && bytes != Bytes{}) {
    const double gb_per_s = (bytes / elapsed).gb_per_s;
    rate = gb_per_s < 1 ? fmt::format("{:#.3g}", gb_per_s) : fmt::format("{:.2f}", gb_per_s);
    if (gb_per_s < 0.001) rate = "<0.001";
  }
  std::string gain = is_timed && exposed ? readable(*exposed) : "-";
  if (includes_computing() && exposed > Time::zero()) gain = "up to " + gain;
  return {site.place(),
          site.call,
          path(),
          readable(count),
          routes.empty() ? "-" : readable(bytes),
          is_timed ? readable(elapsed) : "-",
          rate,
          gain};
}

std::vector<std::string> notes_on(const std::vector<SiteTotals>& sites) {
  std::vector<std::string> notes;
  if (std::ranges::any_of(sites, [](const SiteTotals& each) {
        return !each.site.line && !each.site.file.empty();
      })) {
    notes.emplace_back("Compile with -g to see files and lines in place of functions.");
  }
  if (std::ranges::any_of(sites, [](const SiteTotals& each) {
        return each.includes_computing() && each.elapsed > Time::zero();
      })) {
    notes.emplace_back(
        "The time of a kernel that reads or writes across a link includes its "
        "computing.");
  }
  for (const SiteTotals& each : sites) {
    if (each.set_up * 10 <= each.elapsed) continue;
    notes.push_back(
        fmt::format("{} includes {} of HIP's set-up, which may only move to a later call.",
                    each.site.place(), readable(each.set_up)));
  }
  return notes;
}

}  // namespace copysim::traces
