#include "cli/sweep/crossovers.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "common/input_error.h"
#include "model/machine/values.h"

namespace copysim::sweep {
namespace {

constexpr double crossover_precision = 1.01;
constexpr double shift_precision = 1.05;
constexpr std::uint64_t coarsest_step = 16;

Point point_at(const Contest& contest, const std::string& rival, std::uint64_t size) {
  Point point = contest.fixed;
  point[contest.axis] = rival;
  point[size_axis] = std::to_string(size);
  return point;
}

/// Closes in on the size at which the second of two rivals overtakes the first.
struct Search {
  Contest duel;
  std::optional<std::uint64_t> below;
  std::optional<std::uint64_t> above;
  bool has_failed = false;

  [[nodiscard]] std::optional<std::uint64_t> next(std::span<const std::uint64_t> sizes,
                                                  double precision) const {
    // A program may need its sizes to be multiples of something, so new ones are like those given.
    std::uint64_t step = coarsest_step;
    for (const std::uint64_t given : sizes) step = std::gcd(step, given);
    std::uint64_t size = 0;
    if (below && above) {
      const auto [low, high] = std::pair<double, double>(std::max(*below, step), *above);
      if (high <= low * precision) return std::nullopt;
      size = std::llround(std::sqrt(low * high) / static_cast<double>(step)) * step;
    } else {
      size = std::clamp(below ? *below * 2 : *above / 2 / step * step, sizes.front(), sizes.back());
    }
    return has_failed || size == below || size == above ? std::nullopt : std::optional{size};
  }

  void learn(std::uint64_t size, const Outcome& first, const Outcome& second) {
    has_failed = !first.time || !second.time;
    if (!has_failed) (*second.time < *first.time ? above : below) = size;
  }
};

/// All the searches take each step together, so that their points run side by side.
void narrow(std::span<Search> searches, std::span<const std::uint64_t> sizes, double precision,
            const Evaluate& evaluate) {
  while (true) {
    std::vector<std::pair<Search*, std::uint64_t>> steps;
    std::vector<Point> points;
    for (Search& search : searches) {
      const std::optional<std::uint64_t> size = search.next(sizes, precision);
      if (!size) continue;
      steps.emplace_back(&search, *size);
      for (const std::string& rival : search.duel.rivals)
        points.push_back(point_at(search.duel, rival, *size));
    }
    if (steps.empty()) return;
    const std::vector<Outcome> outcomes = evaluate(points);
    for (std::size_t index = 0; index < steps.size(); ++index) {
      steps[index].first->learn(steps[index].second, outcomes[2 * index], outcomes[2 * index + 1]);
    }
  }
}

/// A lead is kept until it is beaten, so a tie is no crossover.
Standing scan(const Contest& contest, std::span<const std::uint64_t> sizes,
              const Evaluate& evaluate) {
  Standing standing{contest};
  std::vector<std::string> leaders;
  std::uint64_t led_at = 0;
  for (const std::uint64_t size : sizes) {
    std::vector<Point> points;
    points.reserve(contest.rivals.size());
    for (const std::string& rival : contest.rivals)
      points.push_back(point_at(contest, rival, size));
    const std::vector<Outcome> outcomes = evaluate(points);
    const auto time_of = [](const Outcome& outcome) { return outcome.time.value_or(never); };
    const auto best = std::ranges::min_element(outcomes, {}, time_of);
    if (best == outcomes.end() || !best->time) continue;
    std::vector<std::string> winners;
    for (std::size_t index = 0; index < outcomes.size(); ++index) {
      if (outcomes[index].time == best->time) winners.push_back(contest.rivals[index]);
    }
    standing.has_ties |= winners.size() > 1;
    const auto has_lost = [&](const std::string& rival) {
      return std::ranges::count(winners, rival) == 0;
    };
    if (std::ranges::all_of(leaders, has_lost)) {
      if (!leaders.empty())
        standing.crossovers.push_back({leaders.front(), winners.front(), led_at, size});
      leaders = winners;
    }
    std::erase_if(leaders, has_lost);
    if (standing.crossovers.empty()) standing.first_winner = leaders.front();
    led_at = size;
  }
  if (standing.crossovers.empty()) standing.unbeaten = leaders;
  return standing;
}

/// The machine's guesses, each halved and doubled, where that leaves a machine.
std::vector<std::pair<std::string, std::string>> other_guesses(const Point& fixed,
                                                               const MachineAt& machine_at) {
  const machine::Machine machine = machine_at(fixed);
  std::vector<std::pair<std::string, std::string>> guesses;
  for (const auto& [key, text] : machine::values_of(machine)) {
    double value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    if (value == 0 || machine.provenance.at(key).basis != machine::Basis::guess) continue;
    for (const double factor : {0.5, 2.0}) {
      const bool is_whole = text.find('.') == std::string::npos;
      Point changed = fixed;
      changed[key] = fmt::to_string(is_whole ? std::ceil(value * factor) : value * factor);
      try {
        machine_at(changed);
        guesses.emplace_back(key, changed[key]);
      } catch (const InputError&) {
        continue;
      }
    }
  }
  return guesses;
}

void find_shifts_of(Crossover& crossover, const Contest& contest,
                    std::span<const std::uint64_t> sizes,
                    const std::vector<std::pair<std::string, std::string>>& guesses,
                    const Evaluate& evaluate) {
  std::vector<Contest> duels{{contest.fixed, contest.axis, {crossover.from, crossover.to}}};
  for (const auto& [key, value] : guesses)
    duels.emplace_back(Contest{duels.front()}).fixed[key] = value;
  std::vector<Point> points;
  for (const Contest& duel : duels) {
    for (const std::string& rival : duel.rivals)
      points.push_back(point_at(duel, rival, crossover.above));
  }
  const std::vector<Outcome> outcomes = evaluate(points);

  std::vector<Search> searches;
  std::vector<Shift> shifts;
  for (std::size_t index = 1; index < duels.size(); ++index) {
    const Outcome& first = outcomes[2 * index];
    const Outcome& second = outcomes[2 * index + 1];
    const bool matters = first.time != outcomes[0].time || second.time != outcomes[1].time;
    if (!matters || !first.time || !second.time) continue;
    searches.emplace_back(Search{duels[index]}).learn(crossover.above, first, second);
    shifts.push_back({guesses[index - 1].first, guesses[index - 1].second});
  }
  narrow(searches, sizes, shift_precision, evaluate);
  for (std::size_t index = 0; index < searches.size(); ++index) {
    if (searches[index].below) shifts[index].size = searches[index].above;
  }

  const auto distance = [&](const Shift& shift) {
    if (!shift.size) return HUGE_VAL;
    return std::abs(
        std::log(static_cast<double>(*shift.size) / static_cast<double>(crossover.above)));
  };
  std::erase_if(shifts,
                [&](const Shift& shift) { return distance(shift) <= std::log(shift_precision); });
  std::ranges::stable_sort(shifts, std::greater{}, distance);
  crossover.shifts = std::move(shifts);
}

}  // namespace

std::vector<Standing> find_crossovers(std::span<const Contest> contests,
                                      std::span<const std::uint64_t> sizes,
                                      const Evaluate& evaluate) {
  std::vector<Standing> standings;
  std::vector<Search> searches;
  for (const Contest& contest : contests) {
    for (const Crossover& rough :
         standings.emplace_back(scan(contest, sizes, evaluate)).crossovers) {
      searches.push_back(
          {{contest.fixed, contest.axis, {rough.from, rough.to}}, rough.below, rough.above});
    }
  }
  narrow(searches, sizes, crossover_precision, evaluate);
  auto search = searches.begin();
  for (Standing& standing : standings) {
    for (Crossover& crossover : standing.crossovers) {
      crossover.below = *search->below;
      crossover.above = *search++->above;
    }
  }
  return standings;
}

Extremes find_extremes(const Contest& duel, std::uint64_t size, const MachineAt& machine_at,
                       const Evaluate& evaluate) {
  // How much longer the second rival takes than the first, with each set of changes.
  const auto leads_with = [&](const std::vector<Point>& changes) {
    std::vector<Point> points;
    for (const Point& change : changes) {
      for (const std::string& rival : duel.rivals) {
        points.emplace_back(point_at(duel, rival, size)).insert(change.begin(), change.end());
      }
    }
    const std::vector<Outcome> outcomes = evaluate(points);
    std::vector<std::optional<Time>> leads(changes.size());
    for (std::size_t index = 0; index < leads.size(); ++index) {
      const auto [first, second] =
          std::pair{outcomes[2 * index].time, outcomes[2 * index + 1].time};
      if (first && second) leads[index] = *second - *first;
    }
    return leads;
  };

  std::map<std::string, std::vector<std::string>> others;
  std::map<std::string, Point> sections;
  const auto section_of = [](const std::string& key) { return key.substr(0, key.find('.')); };
  for (const auto& [key, value] : other_guesses(duel.fixed, machine_at)) {
    others[key].push_back(value);
    sections[section_of(key)][key] = value;
  }
  // Most sections of a machine have no part in a copy, and one run shows that for all their keys.
  const std::optional<Time> usual = leads_with({{}}).front();
  std::vector<Point> trials;
  for (const auto& [name, change] : sections) {
    if (!usual || leads_with({change}).front() == usual) continue;
    for (const auto& entry : change) trials.push_back({entry});
  }

  Extremes extremes;
  std::map<std::string, Time> effects;
  const std::vector<std::optional<Time>> leads = leads_with(trials);
  for (std::size_t index = 0; index < trials.size(); ++index) {
    if (!leads[index] || leads[index] == usual) continue;
    const auto& [key, value] = *trials[index].begin();
    const std::size_t helped = leads[index] > usual ? 0 : 1;
    extremes.changes.at(helped)[key] = value;
    if (others[key].size() > 1) extremes.changes.at(1 - helped)[key] = others[key].front();
    effects[extremes.keys.emplace_back(key)] = abs(*leads[index] - *usual);
  }
  std::ranges::stable_sort(extremes.keys, std::greater{},
                           [&](const std::string& key) { return effects[key]; });
  return extremes;
}

void find_shifts(std::span<Standing> standings, std::span<const std::uint64_t> sizes,
                 const MachineAt& machine_at, const Evaluate& evaluate) {
  for (Standing& standing : standings) {
    if (standing.crossovers.empty()) continue;
    auto guesses = other_guesses(standing.contest.fixed, machine_at);
    std::erase_if(guesses, [&](const auto& guess) { return guess.first == standing.contest.axis; });
    for (Crossover& crossover : standing.crossovers) {
      find_shifts_of(crossover, standing.contest, sizes, guesses, evaluate);
    }
  }
}

}  // namespace copysim::sweep
