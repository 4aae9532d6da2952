#pragma once

#include <functional>
#include <vector>

namespace copysim::accuracy {

using Numbers = std::vector<double>;

/// Bounded least squares, in which a large error counts by its size and not by its square.
struct FitProblem {
  struct Unknown {
    double value = 0;
    double lowest = 0;
    double highest = 0;
    /// It is drawn slightly towards this, in units of `scale`.
    double usual = 0;
    double scale = 1;
  };
  /// One row's error, and how that changes with each unknown.
  struct Residual {
    double error = 0;
    Numbers slopes;
  };

  std::vector<Unknown> unknowns;
  std::size_t rows = 0;
  /// It must not throw.
  std::function<std::vector<Residual>(const Numbers&)> evaluate;
  int most_steps = 0;
};

}  // namespace copysim::accuracy

/// Moves the unknowns to the best values that it finds. It is in a library of its own, which is
/// opened for a fit, since loading Ceres would slow the start of every other command.
extern "C" __attribute__((visibility("default"))) void copysim_solve(
    copysim::accuracy::FitProblem& problem);
