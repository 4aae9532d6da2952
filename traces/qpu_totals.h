#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "traces/records.h"

namespace copysim::traces {

/// The profiles of one VideoCore kernel, summed over its launches.
struct QpuTotals {
  using Shape = std::tuple<Access, std::uint64_t, Bytes>;  ///< With its rows, and their length.
  using Place = std::pair<std::string, std::uint64_t>;     ///< A file and a line.

  struct Line {
    std::uint64_t dmas = 0;
    Bytes moved;
    std::uint64_t mutex_acquisitions = 0;
  };

  std::uint64_t launches = 0;
  std::uint64_t groups = 0;
  std::uint64_t barriers = 0;
  Time busy{};
  Bytes useful;
  Bytes tmu_bytes;
  std::map<Shape, std::uint64_t> shapes;  ///< How many DMAs had each.
  std::vector<QpuUse> qpus;
  std::map<Place, Line> lines;
  std::set<std::string> caveats;

  void add(const QpuProfile& profile);
  /// The sum over the QPUs.
  [[nodiscard]] QpuUse all_qpus() const;
};

}  // namespace copysim::traces
