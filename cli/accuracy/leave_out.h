#pragma once

#include "cli/accuracy/simulator.h"

namespace copysim::accuracy {

enum class LeaveOut { nothing, route, size, buffers, machine };
constexpr auto names_of(LeaveOut) {
  return std::to_array<std::string_view>({"nothing", "route", "size", "buffers", "machine"});
}

/// Predicts each row from a fit that has seen no row of its route, size, buffers or machine. Such
/// a fit starts from the median of what was fitted to the other presets.
std::vector<FractionalTime> predict(const std::vector<Measurement>& rows, LeaveOut part,
                                    const Simulator& simulator);

}  // namespace copysim::accuracy
