#pragma once

#include "cli/accuracy/candidates.h"
#include "cli/accuracy/simulator.h"
#include "cli/accuracy/solver.h"

namespace copysim::accuracy {

/// Whether a row takes part in fits.
inline bool is_fitted(const Measurement& row) { return row.fault.empty(); }

/// The simulator's times for one machine's rows, and their slopes by finite differences. Times are
/// piecewise linear in delays and in the inverses of rates, so the slopes hold over a wide range.
class Jacobian {
 public:
  /// `at` takes the place of the machine's own values. Specifications and overridden keys stay.
  Jacobian(std::vector<Measurement> rows, const Values& at, const Simulator& simulator);

  [[nodiscard]] const std::vector<FractionalTime>& times() const { return m_times; }

  /// The values that the rows with these indices determine, with the other keys at `usual`, or else
  /// where they are. This makes no further run.
  [[nodiscard]] Values fit_by_slopes(const std::vector<std::size_t>& used,
                                     const Values& usual) const;
  /// The same for all the rows, and then refined with the simulator's own time at every step.
  [[nodiscard]] Values fit(const Values& usual) const;

 private:
  struct Column {
    const Candidate* candidate = nullptr;
    double at = 0;  ///< Inverted, for a rate.
    bool is_whole = false;
    Numbers slopes;  ///< Of each row's time.
  };

  /// A problem, and the column of each of its unknowns.
  struct Posed {
    FitProblem problem;
    std::vector<const Column*> columns;
  };

  /// The times of some of the rows, run by themselves with no key changed.
  using Baselines = std::map<std::vector<bool>, std::vector<FractionalTime>>;

  void add_column(const Candidate& candidate, const Tunable& base, Baselines& baselines);
  [[nodiscard]] std::vector<const Column*> determined(const std::vector<std::size_t>& used) const;
  [[nodiscard]] Posed solve_by_slopes(const std::vector<std::size_t>& used,
                                      const Values& usual) const;
  [[nodiscard]] FitProblem::Residual residual(const Posed& posed, std::size_t row, double ns) const;
  static Values named(const Posed& posed, const Numbers& point);
  static Values result_of(const Posed& posed);

  std::vector<Measurement> m_rows;
  Values m_at;
  const Simulator& m_simulator;
  std::vector<FractionalTime> m_times;
  std::vector<Column> m_columns;
};

struct Calibration {
  Values values;
  std::vector<FractionalTime> before;
  std::vector<FractionalTime> after;
};

/// Fits the rows of one machine, from `start` in place of its own values. A PCIe link that cannot
/// give the measured rates is halved or doubled first.
Calibration calibrate(const std::vector<Measurement>& rows, const Simulator& simulator,
                      const Values& start = {});

}  // namespace copysim::accuracy
