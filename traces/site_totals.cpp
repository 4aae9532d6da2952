#include "traces/site_totals.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/readable.h"

namespace copysim::traces {
namespace {

std::string route_in_words(const Route& route) {
  if (route.is_fill) return fmt::format("fill, {}", name_of(route.engine));
  constexpr auto paths = name_list(", pinned", ", pageable, pinned per copy", ", pageable, staged",
                                   ", through the BAR", "");
  const bool is_relayed = route.direction == Direction::p2p && route.path == Path::staged;
  return fmt::format(
      "{} {}{}", name_of(route.direction), name_of(route.engine),
      is_relayed ? ", through the host" : paths.at(static_cast<std::size_t>(route.path)));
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
  std::vector<std::pair<Route, Bytes>> largest(routes.begin(), routes.end());
  std::ranges::stable_sort(largest, std::greater{}, &std::pair<Route, Bytes>::second);
  std::string text = route_in_words(largest.front().first);
  if (largest.size() > 1) text += " + " + route_in_words(largest[1].first);
  if (largest.size() > 2) text += fmt::format(" + {} more", largest.size() - 2);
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
  return notes;
}

}  // namespace copysim::traces
