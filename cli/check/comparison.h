#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "traces/results.h"

/// Compares a run with a baseline.
namespace copysim::check {

enum class Metric { count, bytes, busy, total, copying, host, queued };
constexpr auto names_of(Metric) {
  return traces::name_list("count", "bytes", "busy", "total", "copying", "host", "queued");
}

/// In percent. A metric that has none does not gate.
using Tolerances = std::map<Metric, double>;

/// Each is PERCENT, METRIC=PERCENT or METRIC=off. Throws InputError.
Tolerances parse_tolerances(std::span<const std::string> texts);

/// 0 if the summary is too old to have it.
std::uint64_t value_of(Metric metric, const traces::Summary& summary);

struct Gate {
  Metric metric{};
  /// Nothing where a summary lacks the value, or it is a time of another model version.
  std::optional<std::uint64_t> baseline;
  std::optional<std::uint64_t> current;
  std::optional<double> tolerance;  ///< Nothing unless it gates, and can be compared.
  bool is_outweighed = false;       ///< It has risen, and the total has fallen by more.

  [[nodiscard]] bool exceeds_limit() const;
  [[nodiscard]] bool fails() const { return exceeds_limit() && !is_outweighed; }
  [[nodiscard]] bool improves() const;
  [[nodiscard]] std::string_view title() const;
  /// The title, the two values, the change, the limit and the verdict.
  [[nodiscard]] std::vector<std::string> cells() const;
};

struct Comparison {
  static inline const std::vector<std::string> columns{"metric", "baseline", "current",
                                                       "change", "limit",    "verdict"};

  std::string machine;
  std::optional<std::string> range;  ///< If only that was compared.
  /// Why the times get no verdict: a run is incomplete, or the model versions differ.
  std::optional<std::string> obstacle;
  bool is_complete = true;  ///< The current run.
  std::vector<Gate> gates;
  std::vector<std::string> causes;    ///< The weightiest first, and then the lines that got slower.
  std::vector<std::string> findings;  ///< The current run's, but for advice.
  std::vector<std::string> notes;

  [[nodiscard]] bool regressed() const;
  /// One line.
  [[nodiscard]] std::string verdict() const;
};

/// How the machines or the runtimes differ, if they do.
std::optional<std::string> machine_mismatch(const traces::Results& baseline,
                                            const traces::Results& current);

/// "the run is incomplete: ...", or nothing if it is not. `who` is "run" or "baseline".
std::optional<std::string> incompleteness(std::string_view who, const traces::Summary& summary);

/// The run as if it were only its roctx ranges of that name. `who` is "run" or "baseline". Throws
/// InputError if it has none.
traces::Results within_range(traces::Results run, const std::string& name, std::string_view who);

Comparison compare(const traces::Results& baseline, const traces::Results& current,
                   const Tolerances& tolerances);

}  // namespace copysim::check
