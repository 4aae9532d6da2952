#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "traces/qpu_totals.h"

/// What a summary says of a VideoCore's kernels.
namespace copysim::traces {

nlohmann::ordered_json qpu_kernel_json(const std::string& name, const QpuTotals& totals);
std::string qpu_kernel_rows(const std::map<std::string, QpuTotals>& kernels);

}  // namespace copysim::traces
