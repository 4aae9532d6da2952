#pragma once

#include <functional>
#include <vector>

namespace copysim::accuracy {

using Numbers = std::vector<double>;

struct Unknown {
  double usual = 0;  ///< Where it stays if nothing pulls it.
  double scale = 1;  ///< The size of a large change.
  double lowest = 0;
  double highest = 0;
  bool is_whole = false;
};

/// Relative errors, as a function of some unknowns.
struct Problem {
  std::vector<Unknown> unknowns;
  std::function<Numbers(const Numbers&)> errors;
};

/// Close to the mean of the errors' sizes, so that a few wild rows do not drag a fit.
double cost_of(const Numbers& errors);

/// Lowers the cost by moving the unknowns that are `free`. `pull` draws them to their usual values.
Numbers minimise(const Problem& problem, Numbers start, const std::vector<bool>& free, double pull);

/// Which unknowns the errors fix at a minimum, well above the noise. Where two have the same
/// effect, the earlier gets the credit.
std::vector<bool> determined(const Problem& problem, const Numbers& minimum);

}  // namespace copysim::accuracy
