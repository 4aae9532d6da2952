#include "cli/accuracy/least_squares.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <utility>

namespace copysim::accuracy {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// Errors count by their square below this, and by their size above.
constexpr double small_error = 0.03;
/// An unknown is determined if its standard error is within this share of its scale.
constexpr double loosest_fix = 0.25;

VectorXd as_vector(const Numbers& numbers) {
  return Eigen::Map<const VectorXd>(numbers.data(), std::ssize(numbers));
}

double robust_sum(const VectorXd& errors) {
  return small_error *
         ((errors.array().square() + small_error * small_error).sqrt() - small_error).sum();
}

VectorXd weights_of(const VectorXd& errors) {
  return (1 + (errors.array() / small_error).square()).pow(-0.25);
}

Numbers rounded(const Problem& problem, Numbers values) {
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (problem.unknowns[index].is_whole) values[index] = std::round(values[index]);
  }
  return values;
}

/// How the errors change, for each `scale` of one unknown, on the way to `other`.
VectorXd slope_towards(const Problem& problem, Numbers values, const VectorXd& errors,
                       std::size_t index, double other) {
  const double step = other - std::exchange(values[index], other);
  return (as_vector(problem.errors(values)) - errors) * (problem.unknowns[index].scale / step);
}

double nearby(const Unknown& unknown, double value) {
  const double step = unknown.is_whole ? std::ceil(unknown.scale / 100) : unknown.scale / 500;
  return value + step <= unknown.highest ? value + step : value - step;
}

/// Levenberg-Marquardt with reweighting. Whole unknowns move freely along their last slopes.
class Descent {
 public:
  Descent(const Problem& problem, Numbers start, const std::vector<bool>& free, double pull)
      : m_problem(problem), m_values(std::move(start)), m_pull(pull) {
    for (std::size_t index = 0; index < free.size(); ++index) {
      if (free[index]) m_free.push_back(index);
    }
  }

  Numbers run() {
    constexpr int most_steps = 40;
    for (int step = 0; step < most_steps && !m_free.empty() && improve();) ++step;
    return rounded(m_problem, m_values);
  }

 private:
  [[nodiscard]] const Unknown& unknown(Index column) const {
    return m_problem.unknowns[m_free[column]];
  }

  [[nodiscard]] VectorXd scaled(const Numbers& values, auto origin) const {
    VectorXd distances(std::ssize(m_free));
    for (Index column = 0; column < distances.size(); ++column) {
      const double value = values[m_free[column]];
      distances[column] = (value - origin(unknown(column), value)) / unknown(column).scale;
    }
    return distances;
  }
  [[nodiscard]] VectorXd moved(const Numbers& values) const {
    return scaled(values, [](const Unknown& each, double) { return each.usual; });
  }
  [[nodiscard]] VectorXd fractions(const Numbers& values) const {
    return scaled(values, [](const Unknown& each, double value) {
      return each.is_whole ? std::round(value) : value;
    });
  }
  [[nodiscard]] double cost(const Numbers& values, const VectorXd& errors) const {
    return robust_sum(errors) + (m_pull * moved(values)).squaredNorm() / 2;
  }

  bool improve() {
    const Numbers here = rounded(m_problem, m_values);
    VectorXd errors = as_vector(m_problem.errors(here));
    MatrixXd slopes(errors.size(), std::ssize(m_free));
    for (Index column = 0; column < slopes.cols(); ++column) {
      const std::size_t index = m_free[column];
      slopes.col(column) =
          slope_towards(m_problem, here, errors, index, nearby(unknown(column), here[index]));
    }
    errors += slopes * fractions(m_values);

    const VectorXd weights = weights_of(errors);
    const MatrixXd weighted = weights.asDiagonal() * slopes;
    MatrixXd curvature = weighted.transpose() * weighted;
    curvature.diagonal().array() += m_pull * m_pull;
    const VectorXd descent =
        -weighted.transpose() * weights.cwiseProduct(errors) - m_pull * m_pull * moved(m_values);
    for (Index column = 0; column < descent.size(); ++column) {
      const double bound = descent[column] > 0 ? unknown(column).highest : unknown(column).lowest;
      if (m_values[m_free[column]] == bound) curvature(column, column) = 1e12;
    }

    const double before = cost(m_values, errors);
    for (; m_damping < 1e4; m_damping *= 8) {
      MatrixXd damped = curvature;
      damped.diagonal() *= 1 + m_damping;
      const Numbers trial = stepped(damped.ldlt().solve(descent));
      const double after = cost(trial, as_vector(m_problem.errors(rounded(m_problem, trial))) +
                                           slopes * fractions(trial));
      if (after >= before) continue;
      m_values = trial;
      m_damping /= 8;
      return after < before * 0.9995;
    }
    return false;
  }

  [[nodiscard]] Numbers stepped(const VectorXd& step) const {
    Numbers values = m_values;
    for (Index column = 0; column < step.size(); ++column) {
      const Unknown& each = unknown(column);
      double& value = values[m_free[column]];
      value = std::clamp(value + step[column] * each.scale, each.lowest, each.highest);
    }
    return values;
  }

  const Problem& m_problem;
  Numbers m_values;
  double m_pull;
  std::vector<std::size_t> m_free;
  double m_damping = 0.01;
};

}  // namespace

double cost_of(const Numbers& errors) {
  return robust_sum(as_vector(errors)) / small_error / static_cast<double>(errors.size());
}

Numbers minimise(const Problem& problem, Numbers start, const std::vector<bool>& free,
                 double pull) {
  return Descent(problem, std::move(start), free, pull).run();
}

std::vector<bool> determined(const Problem& problem, const Numbers& minimum) {
  const VectorXd errors = as_vector(problem.errors(minimum));
  const VectorXd weights = weights_of(errors);
  // A few rows that fit well prove little, so the noise starts at four rows' worth of 2%.
  const double noise = std::sqrt((weights.cwiseProduct(errors).squaredNorm() + 4 * 0.02 * 0.02) /
                                 static_cast<double>(errors.size() + 4));
  std::vector<VectorXd> explained;
  std::vector<bool> verdicts;
  for (std::size_t index = 0; index < minimum.size(); ++index) {
    // A limit may have been raised until it has no effect, so look back to where it came from.
    const Unknown& unknown = problem.unknowns[index];
    const double near = nearby(unknown, minimum[index]);
    VectorXd effect = slope_towards(problem, minimum, errors, index, near);
    if (effect.isZero() && minimum[index] != unknown.usual) {
      effect = slope_towards(problem, minimum, errors, index, unknown.usual);
    }
    effect = weights.cwiseProduct(effect);
    for (const VectorXd& other : explained) effect -= other * other.dot(effect);
    verdicts.push_back(effect.norm() * loosest_fix > noise);
    if (verdicts.back()) explained.push_back(effect.normalized());
  }
  return verdicts;
}

}  // namespace copysim::accuracy
