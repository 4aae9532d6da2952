#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "traces/coverage.h"
#include "traces/summary.h"

namespace copysim::report {

/// When one engine, link direction or thread had work.
struct Track {
  static constexpr std::size_t buckets = 400;

  Time busy{};
  std::array<float, buckets> shares{};  ///< Of each equal part of the run.
};

/// What only the trace can tell.
struct Usage {
  std::vector<std::string> programs;
  std::map<std::string, Track> units;
  std::map<std::string, Track> links;
  std::map<std::string, traces::QpuTotals> qpu_kernels;
};

/// `length` is the run's. Throws InputError.
Usage read_usage(const std::filesystem::path& trace, Time length);

}  // namespace copysim::report
