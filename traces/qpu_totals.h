#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "traces/qpu_records.h"

namespace copysim::traces {

/// The profiles of one VideoCore kernel, summed over its launches.
struct QpuTotals {
  using Shape = std::tuple<Access, std::uint64_t, Bytes>;  ///< With its rows, and their length.

  std::uint64_t launches = 0;
  Time busy{};
  Bytes useful;
  Bytes tmu_bytes;
  std::map<Shape, std::uint64_t> shapes;  ///< How many DMAs had each.
  std::vector<QpuUse> qpus;

  void add(const QpuProfile& profile);
  /// The sum over the QPUs.
  [[nodiscard]] QpuUse all_qpus() const;
};

}  // namespace copysim::traces
