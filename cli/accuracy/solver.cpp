#include "solver.h"

#include <ceres/cost_function.h>
#include <ceres/evaluation_callback.h>
#include <ceres/loss_function.h>
#include <ceres/manifold.h>
#include <ceres/normal_prior.h>
#include <ceres/problem.h>
#include <ceres/solver.h>

#include <algorithm>

namespace copysim::accuracy {
namespace {

/// Two runs on one machine differ by about this much.
constexpr double noise = 0.03;
constexpr double pull = 0.002;

/// Evaluates all the rows at once, whenever Ceres moves to a new point.
struct Evaluation : ceres::EvaluationCallback {
  explicit Evaluation(const FitProblem& fit) : problem(fit) {}

  void PrepareForEvaluation(bool /*wants_slopes*/, bool /*is_new*/) override {
    if (point == evaluated) return;
    residuals = problem.evaluate(point);
    evaluated = point;
  }

  const FitProblem& problem;
  Numbers point;
  Numbers evaluated;
  std::vector<FitProblem::Residual> residuals;
};

class RowCost : public ceres::CostFunction {
 public:
  RowCost(const Evaluation& evaluation, std::size_t row) : m_evaluation(evaluation), m_row(row) {
    set_num_residuals(1);
    mutable_parameter_block_sizes()->push_back(static_cast<int>(evaluation.point.size()));
  }

  bool Evaluate(const double* const* /*point*/, double* error, double** slopes) const override {
    if (m_evaluation.residuals.empty()) return false;
    const FitProblem::Residual& residual = m_evaluation.residuals[m_row];
    *error = residual.error;
    if (slopes != nullptr && *slopes != nullptr) std::ranges::copy(residual.slopes, *slopes);
    return true;
  }

 private:
  const Evaluation& m_evaluation;
  std::size_t m_row;
};

void solve(FitProblem& fit) {
  const int count = static_cast<int>(fit.unknowns.size());
  Evaluation evaluation(fit);
  ceres::Matrix stiffness = ceres::Matrix::Zero(count, count);
  ceres::Vector usual(count);
  for (int index = 0; index < count; ++index) {
    const FitProblem::Unknown& unknown = fit.unknowns[index];
    evaluation.point.push_back(std::clamp(unknown.value, unknown.lowest, unknown.highest));
    stiffness(index, index) = pull / unknown.scale;
    usual[index] = unknown.usual;
  }

  ceres::Problem::Options ownership;
  ownership.evaluation_callback = &evaluation;
  ceres::Problem problem(ownership);
  double* point = evaluation.point.data();
  problem.AddResidualBlock(new ceres::NormalPrior(stiffness, usual), nullptr, point);
  for (std::size_t row = 0; row < fit.rows; ++row) {
    problem.AddResidualBlock(new RowCost(evaluation, row), new ceres::SoftLOneLoss(noise), point);
  }
  for (int index = 0; index < count; ++index) {
    problem.SetParameterLowerBound(point, index, fit.unknowns[index].lowest);
    problem.SetParameterUpperBound(point, index, fit.unknowns[index].highest);
  }

  ceres::Solver::Options options;
  options.linear_solver_type = ceres::DENSE_QR;
  options.logging_type = ceres::SILENT;
  options.max_num_iterations = fit.most_steps;
  options.function_tolerance = 1e-5;
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);
  // Ceres cuts off a step that crosses a bound, which stalls the other unknowns too.
  std::vector<int> held;
  for (int index = 0; index < count; ++index) {
    const FitProblem::Unknown& unknown = fit.unknowns[index];
    if (point[index] <= unknown.lowest || point[index] >= unknown.highest) held.push_back(index);
  }
  if (!held.empty() && std::ssize(held) < count) {
    problem.SetManifold(point, new ceres::SubsetManifold(count, held));
    ceres::Solve(options, &problem, &summary);
  }
  for (int index = 0; index < count; ++index) fit.unknowns[index].value = point[index];
}

}  // namespace
}  // namespace copysim::accuracy

void copysim_solve(copysim::accuracy::FitProblem& problem) { copysim::accuracy::solve(problem); }
