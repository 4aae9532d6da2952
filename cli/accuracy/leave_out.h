#pragma once

#include "cli/accuracy/simulator.h"

namespace copysim::accuracy {

enum class LeaveOut { nothing, route, size, half_of_sizes, buffers, machine, family };
constexpr auto names_of(LeaveOut) {
  return std::to_array<std::string_view>(
      {"nothing", "route", "size", "every-other-size", "buffers", "machine", "family"});
}

/// Predicts each row from a fit that has seen no row of its route, size, buffers, machine or
/// family. A family is the machines with one instruction set.
std::vector<FractionalTime> predict(const std::vector<Measurement>& rows, LeaveOut part,
                                    const Simulator& simulator);

}  // namespace copysim::accuracy
