#include "cli/accuracy/fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <utility>

#include "cli/accuracy/candidates.h"
#include "cli/accuracy/comparison.h"
#include "cli/accuracy/estimate.h"
#include "cli/accuracy/least_squares.h"
#include "model/machine/machine_file.h"

namespace copysim::accuracy {
namespace {

constexpr std::string_view utilisation_key = "host_link.utilisation";
constexpr std::string_view lanes_key = "host_link.lanes";
constexpr std::string_view generation_key = "host_link.generation";

/// Stands in for the simulator: the estimate, plus what it was last seen to miss.
class Surrogate {
 public:
  explicit Surrogate(const FitTask& task) {
    std::map<Setup, Variant*> by_setup;
    for (std::size_t index = 0; index < task.rows.size(); ++index) {
      const Measurement& row = task.rows[index];
      Variant*& variant = by_setup[row.setup];
      if (variant == nullptr) variant = &m_variants.emplace_back(row.setup);
      for (const Experiment& each : row.experiments) {
        variant->experiments.push_back(each);
        variant->shares.emplace_back(index, 1.0 / static_cast<double>(row.experiments.size()));
      }
      m_measured.push_back(row.time);
    }
    // The keys that a fit changes are the same in every variant.
    for (const Candidate& each : candidates()) m_own.emplace(each.key, base().get(each.key));
    m_missed.resize(task.rows.size());
    const std::vector<FractionalTime> estimated = times(task.simulated_with);
    for (std::size_t index = 0; index < estimated.size(); ++index) {
      m_missed[index] = task.simulated[index] - estimated[index];
    }
  }

  [[nodiscard]] const Tunable& base() const { return m_variants.front().machine; }
  [[nodiscard]] double own(std::string_view key) const { return m_own.find(key)->second; }

  Numbers errors(const Values& values) {
    Numbers errors;
    for (const FractionalTime time : times(values)) {
      errors.push_back(std::log(std::max(time, FractionalTime{1}) / m_measured[errors.size()]));
    }
    return errors;
  }

 private:
  struct Variant {
    explicit Variant(const Setup& setup)
        : machine(machine::load_machine(setup.machine, setup.overrides)),
          link{{std::string{lanes_key}, machine.get(lanes_key)},
               {std::string{generation_key}, machine.get(generation_key)}} {}

    Tunable machine;
    Values link;
    std::vector<Experiment> experiments;
    std::vector<std::pair<std::size_t, double>> shares;  ///< Each one's row, and its weight there.
  };

  std::vector<FractionalTime> times(const Values& values) {
    std::vector<FractionalTime> sums = m_missed;
    for (Variant& variant : m_variants) {
      for (const Values& each : {std::cref(m_own), std::cref(variant.link), std::cref(values)}) {
        variant.machine.set(each);
      }
      const auto estimated = estimate(variant.machine.machine(), variant.experiments);
      for (std::size_t index = 0; index < estimated.size(); ++index) {
        sums[variant.shares[index].first] += estimated[index] * variant.shares[index].second;
      }
    }
    return sums;
  }

  std::deque<Variant> m_variants;
  Values m_own;
  std::vector<FractionalTime> m_measured;
  std::vector<FractionalTime> m_missed;
};

class Fitter {
 public:
  explicit Fitter(const FitTask& task) : m_task(task), m_surrogate(task), m_held(task.start) {
    const Tunable& base = m_surrogate.base();
    for (const Candidate& candidate : candidates()) {
      const std::string key{candidate.key};
      const auto is_evidence = [&](const Measurement& row) {
        return candidate.evidence(row.experiments.front());
      };
      if (base.machine().provenance.at(key).basis == machine::Basis::specification ||
          is_overridden(key) || std::ranges::none_of(task.rows, is_evidence)) {
        continue;
      }
      const double usual = task.start.contains(key) ? task.start.at(key) : m_surrogate.own(key);
      m_chosen.push_back(&candidate);
      m_usual.push_back(base.is_whole(key) ? std::round(usual) : usual);
      m_problem.unknowns.push_back({m_usual.back(), std::max(usual, candidate.least_scale),
                                    base.range(key).lowest, base.range(key).highest,
                                    base.is_whole(key)});
    }
    m_problem.errors = [this](const Numbers& values) { return m_surrogate.errors(named(values)); };
  }

  Values run() {
    choose_link();
    Numbers best = explore(m_usual);
    for (std::size_t index = 0; index < m_chosen.size(); ++index) {
      if (m_chosen[index]->is_limit) try_limit(index, best);
    }

    std::vector<bool> free = determined(m_problem, best);
    const std::vector<bool> reported = free;
    for (std::size_t index = 0; index < free.size(); ++index) {
      if (!free[index]) best[index] = m_usual[index];
    }
    constexpr double slight_pull = 1e-4;
    best = minimise(m_problem, best, free, slight_pull);
    // A byte is a coarse step, so the rest make up for its rounding.
    for (std::size_t index = 0; index < free.size(); ++index) {
      if (m_chosen[index]->key.ends_with("_bytes")) free[index] = false;
    }
    best = minimise(m_problem, best, free, slight_pull);

    Values values = m_link;
    for (std::size_t index = 0; index < best.size(); ++index) {
      if (!reported[index]) continue;
      const bool is_whole = m_problem.unknowns[index].is_whole;
      values.emplace(m_chosen[index]->key,
                     is_whole ? best[index] : std::stod(fmt::format("{:.4g}", best[index])));
    }
    return values;
  }

 private:
  [[nodiscard]] bool is_overridden(std::string_view key) const {
    return std::ranges::any_of(
        m_task.rows, [&](const Measurement& row) { return row.setup.overrides_key(key); });
  }

  [[nodiscard]] Values named(const Numbers& numbers) const {
    Values values = m_link;
    for (std::size_t index = 0; index < numbers.size(); ++index) {
      values.emplace(m_chosen[index]->key, numbers[index]);
    }
    values.insert(m_held.begin(), m_held.end());
    return values;
  }

  [[nodiscard]] double cost(const Numbers& values) const {
    return cost_of(m_problem.errors(values));
  }
  [[nodiscard]] static bool is_clearly_lower(double cost, double other) {
    return cost < 0.95 * other - 1e-4;
  }

  [[nodiscard]] Numbers explore(const Numbers& start) const {
    constexpr double pull = 0.003;
    return minimise(m_problem, start, std::vector(start.size(), true), pull);
  }

  /// A descent cannot find a limit that has no effect where it starts.
  void try_limit(std::size_t index, Numbers& best) {
    Numbers start = m_usual;
    for (Numbers trial = m_usual; trial[index] > m_usual[index] / 256;) {
      trial[index] /= 1.25;
      if (trial[index] >= m_problem.unknowns[index].lowest && cost(trial) < cost(start))
        start = trial;
    }
    if (start == m_usual) return;
    Numbers from_best = best;
    from_best[index] = start[index];
    Unknown& unknown = m_problem.unknowns[index];
    const double scale = std::exchange(unknown.scale, start[index]);
    bool is_kept = false;
    for (const Numbers& found : {explore(start), explore(from_best)}) {
      if (!is_clearly_lower(cost(found), cost(best))) continue;
      best = found;
      is_kept = true;
    }
    if (!is_kept) unknown.scale = scale;
  }

  /// Halves or doubles a PCIe link while its utilisation would otherwise be absurd.
  void choose_link() {
    const auto found = std::ranges::find(m_chosen, utilisation_key, &Candidate::key);
    const machine::HostLink link =
        machine::load_machine(m_task.rows.front().setup.machine).host_link;
    if (found == m_chosen.end() || link.xgmi || is_overridden(lanes_key) ||
        is_overridden(generation_key))
      return;
    const auto utilisation = static_cast<std::size_t>(found - m_chosen.begin());

    std::uint32_t lanes = link.lanes;
    std::uint32_t generation = link.generation;
    for (Numbers best = explore(m_usual);;) {
      const bool is_too_wide = best[utilisation] <= 0.5 && lanes > 1;
      const bool is_too_narrow = best[utilisation] >= 1 && (lanes < 16 || generation < 5);
      if (!is_too_wide && !is_too_narrow) return;
      const double before = cost(best);
      const Values previous = m_link;
      if (is_too_wide || lanes < 16) {
        m_link[std::string{lanes_key}] = lanes = is_too_wide ? lanes / 2 : lanes * 2;
      } else {
        m_link[std::string{generation_key}] = ++generation;
      }
      best = explore(m_usual);
      if (is_too_wide ? is_clearly_lower(before, cost(best))
                      : !is_clearly_lower(cost(best), before)) {
        m_link = previous;
        return;
      }
    }
  }

  const FitTask& m_task;
  Surrogate m_surrogate;
  Values m_held;
  Values m_link;
  std::vector<const Candidate*> m_chosen;
  Numbers m_usual;
  Problem m_problem;
};

}  // namespace

Values fit(const FitTask& task) { return task.rows.empty() ? Values{} : Fitter(task).run(); }

Calibration calibrate(const std::vector<Measurement>& rows, const Simulator& simulator) {
  constexpr int most_rounds = 5;
  FitTask task{.rows = rows, .simulated = simulator.run(rows, {})};
  const std::vector<FractionalTime> before = task.simulated;
  const auto mean_error = [&](const std::vector<FractionalTime>& times) {
    return errors_of(compare(rows, times)).mean();
  };
  for (int round = 0; round < most_rounds; ++round) {
    const Values values = fit(task);
    if (values == task.simulated_with) break;
    std::vector<FractionalTime> simulated = simulator.run(rows, values);
    const double last = mean_error(task.simulated);
    const double now = mean_error(simulated);
    if (round > 0 && now >= last) break;
    task.simulated_with = values;
    task.simulated = std::move(simulated);
    if (now > 0.95 * last || now < 5e-5) break;
  }
  return {task.simulated_with, before, task.simulated};
}

}  // namespace copysim::accuracy
