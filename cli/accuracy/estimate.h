#pragma once

#include "cli/accuracy/measurement.h"

namespace copysim::accuracy {

/// An experiment's time from the model's own formulas, a thousand times faster than running it.
/// It only steers fits, which correct it by real runs: no figure that is reported comes from here.
std::vector<FractionalTime> estimate(const machine::Machine& machine,
                                     const std::vector<Experiment>& experiments);

}  // namespace copysim::accuracy
