#pragma once

#include "cli/accuracy/measurement.h"

namespace copysim::accuracy {

struct Comparison {
  Measurement row;
  FractionalTime simulated{};

  /// As a share of the measured time. Positive if the simulator is slower.
  [[nodiscard]] double error() const { return simulated / row.time - 1; }
};

using Comparisons = std::vector<Comparison>;

Comparisons compare(const std::vector<Measurement>& rows, const std::vector<FractionalTime>& times);

struct Errors {
  std::size_t rows = 0;
  double sum = 0;
  double worst = 0;

  void add(const Comparison& comparison);
  [[nodiscard]] double mean() const { return rows == 0 ? 0 : sum / static_cast<double>(rows); }
};

/// Over the rows that are not from faulty hardware.
Errors errors_of(const Comparisons& comparisons);

/// Markdown: mean and worst error by machine, path and size range, and the faulty rows apart.
std::string error_tables(const Comparisons& comparisons);
std::string to_csv(const Comparisons& comparisons);
/// Simulated against measured time, on logarithmic axes.
std::string to_svg(const Comparisons& comparisons);

}  // namespace copysim::accuracy
