#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "traces/results.h"

/// Compares a run with a baseline.
namespace copysim::check {

enum class Metric { count, bytes, busy, total, host, queued };
constexpr auto names_of(Metric) {
  return traces::name_list("count", "bytes", "busy", "total", "host", "queued");
}

/// In percent. A metric that has none does not gate.
using Tolerances = std::map<Metric, double>;

/// Each is PERCENT, METRIC=PERCENT or METRIC=off. Throws InputError.
Tolerances parse_tolerances(std::span<const std::string> texts);

std::uint64_t value_of(Metric metric, const traces::Summary& summary);

struct Gate {
  Metric metric{};
  std::uint64_t baseline = 0;
  std::uint64_t current = 0;
  std::optional<double> tolerance;

  [[nodiscard]] bool fails() const;
  [[nodiscard]] bool improves() const;
  [[nodiscard]] std::string_view title() const;
  /// The title, the two values, the change, the limit and the verdict.
  [[nodiscard]] std::vector<std::string> cells() const;
};

struct Comparison {
  static inline const std::vector<std::string> columns{"metric", "baseline", "current",
                                                       "change", "limit",    "verdict"};

  std::string machine;
  std::vector<Gate> gates;
  std::vector<std::string> causes;    ///< The weightiest first.
  std::vector<std::string> findings;  ///< The current run's, but for advice.
  std::vector<std::string> notes;

  [[nodiscard]] bool regressed() const;
  /// One line.
  [[nodiscard]] std::string verdict() const;
};

/// Why the two cannot be compared and what to do about it, or nothing if they can.
std::optional<std::string> model_mismatch(const traces::Results& baseline,
                                          const traces::Results& current);
std::optional<std::string> machine_mismatch(const traces::Results& baseline,
                                            const traces::Results& current);

Comparison compare(const traces::Results& baseline, const traces::Results& current,
                   const Tolerances& tolerances);

}  // namespace copysim::check
