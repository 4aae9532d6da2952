#pragma once

#include "cli/accuracy/simulator.h"

namespace copysim::accuracy {

/// Whether a row takes part in fits.
inline bool is_fitted(const Measurement& row) {
  return row.fault.empty() && row.kind != Kind::pageable;
}

struct FitTask {
  /// All of one machine, or of variants of it.
  std::vector<Measurement> rows;
  /// What the simulator gave for each row, with `simulated_with` in place.
  std::vector<FractionalTime> simulated;
  Values simulated_with;
  /// Takes the place of the machine's own values, as the ones to leave alone.
  Values start;
};

/// The values that the rows determine. Specifications and overridden keys are left alone, except
/// for the width and generation of a PCIe link that cannot give the measured rates.
Values fit(const FitTask& task);

struct Calibration {
  Values values;
  std::vector<FractionalTime> before;
  std::vector<FractionalTime> after;
};

/// Fits and simulates in turn, until the error settles.
Calibration calibrate(const std::vector<Measurement>& rows, const Simulator& simulator);

}  // namespace copysim::accuracy
