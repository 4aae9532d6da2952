#include "cli/check/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/check/explanation.h"
#include "common/input_error.h"
#include "traces/readable.h"

namespace copysim::check {
namespace {

using traces::readable;

constexpr std::array gated_by_default{Metric::count, Metric::bytes, Metric::busy, Metric::total};
constexpr double default_tolerance = 1;

double parse_percent(std::string_view text) {
  const std::string_view digits = text.ends_with('%') ? text.substr(0, text.size() - 1) : text;
  double percent = 0;
  const auto [rest, error] = std::from_chars(digits.data(), digits.data() + digits.size(), percent);
  if (error != std::errc{} || rest != digits.data() + digits.size() || !std::isfinite(percent) ||
      percent < 0) {
    throw InputError(fmt::format("--tolerance: '{}' is not a percentage of 0 or more", text));
  }
  return percent;
}

std::string show(Metric metric, std::uint64_t value) {
  if (metric == Metric::count) return readable(value);
  return metric == Metric::bytes ? readable(Bytes{value}) : readable(Time{value});
}

bool exceeds(std::uint64_t value, std::uint64_t reference, double percent) {
  return value > reference &&
         static_cast<double>(value - reference) * 100 > static_cast<double>(reference) * percent;
}

}  // namespace

Tolerances parse_tolerances(std::span<const std::string> texts) {
  double common = default_tolerance;
  for (const std::string& text : texts) {
    if (text.find('=') == std::string::npos) common = parse_percent(text);
  }
  Tolerances tolerances;
  for (const Metric metric : gated_by_default) tolerances[metric] = common;

  for (const std::string_view text : texts) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) continue;
    const std::optional<Metric> metric = enum_named<Metric>(text.substr(0, equals));
    if (!metric) {
      throw InputError(fmt::format("--tolerance: '{}' is not one of {}", text.substr(0, equals),
                                   fmt::join(names_of(Metric{}), ", ")));
    }
    tolerances.erase(*metric);
    if (text.substr(equals + 1) != "off")
      tolerances[*metric] = parse_percent(text.substr(equals + 1));
  }
  return tolerances;
}

std::uint64_t value_of(Metric metric, const traces::Summary& summary) {
  if (metric == Metric::total) return summary.simulated.count();
  std::uint64_t sum = 0;
  for (const auto& [key, totals] : summary.transfers) {
    switch (metric) {
      case Metric::count: sum += totals.count; break;
      case Metric::bytes: sum += totals.bytes.count(); break;
      case Metric::busy: sum += totals.busy.count(); break;
      case Metric::host: sum += totals.host.count(); break;
      default: sum += totals.queued.count();
    }
  }
  return sum;
}

bool Gate::fails() const { return tolerance && exceeds(current, baseline, *tolerance); }
bool Gate::improves() const { return tolerance && exceeds(baseline, current, *tolerance); }

std::string_view Gate::title() const {
  constexpr auto titles = traces::name_list("copy count", "bytes", "busy time", "total time",
                                            "host time", "queued time");
  return titles.at(static_cast<std::size_t>(metric));
}

std::vector<std::string> Gate::cells() const {
  const double rise = static_cast<double>(current) - static_cast<double>(baseline);
  const double percent = 100 * rise / static_cast<double>(baseline);
  std::string change = fmt::format("{:+.2f}%", percent);
  if (current == baseline) {
    change = "none";
  } else if (baseline == 0) {
    change = "new";
  } else if (std::abs(percent) < 0.01) {
    change = fmt::format("{:+.1e}%", percent);
  }
  std::string_view result = improves() ? "better" : "ok";
  if (fails()) result = "FAILED";
  return {std::string{title()},
          show(metric, baseline),
          show(metric, current),
          change,
          tolerance ? fmt::format("{}%", *tolerance) : "-",
          std::string{tolerance ? result : "-"}};
}

bool Comparison::regressed() const { return std::ranges::any_of(gates, &Gate::fails); }

std::string Comparison::verdict() const {
  std::vector<std::string_view> failed;
  for (const Gate& gate : gates) {
    if (gate.fails()) failed.push_back(gate.title());
  }
  if (!failed.empty()) return fmt::format("regression on {}: {}", machine, fmt::join(failed, ", "));
  return fmt::format("no regression on {}{}", machine,
                     findings.empty() ? "" : ", but the run has findings");
}

std::optional<std::string> model_mismatch(const traces::Results& baseline,
                                          const traces::Results& current) {
  if (baseline.summary.model == current.summary.model) return std::nullopt;
  return fmt::format("the baseline is from model version {}, and the run from version {}",
                     baseline.summary.model, current.summary.model);
}

std::optional<std::string> machine_mismatch(const traces::Results& baseline,
                                            const traces::Results& current) {
  const traces::Summary& before = baseline.summary;
  const traces::Summary& now = current.summary;
  if (before.machine != now.machine) {
    return fmt::format("the baseline is from machine {}, and the run from {}", before.machine,
                       now.machine);
  }
  if (before.runtime != now.runtime) {
    return fmt::format("the baseline is from --runtime {}, and the run from --runtime {}",
                       before.runtime, now.runtime);
  }
  std::vector<std::string> differences;
  for (const auto& [key, value] : baseline.settings) {
    const auto other = current.settings.find(key);
    if (other == current.settings.end() || other->second == value) continue;
    differences.push_back(fmt::format("{} was {} and is {}", key, value, other->second));
  }
  if (differences.empty()) return std::nullopt;
  return fmt::format("the baseline is from another machine: {}", fmt::join(differences, ", "));
}

Comparison compare(const traces::Results& baseline, const traces::Results& current,
                   const Tolerances& tolerances) {
  Comparison result{.machine = current.summary.machine, .causes = explain(baseline, current)};
  for (const std::string_view name : names_of(Metric{})) {
    const Metric metric = *enum_named<Metric>(name);
    Gate gate{metric, value_of(metric, baseline.summary), value_of(metric, current.summary)};
    if (tolerances.contains(metric)) gate.tolerance = tolerances.at(metric);
    result.gates.push_back(gate);
  }
  for (const auto& [kind, message] : current.summary.findings) {
    if (kind == traces::FindingKind::advice) continue;
    result.findings.push_back(fmt::format("{}: {}", name_of(kind), message));
  }

  for (const auto& mismatch :
       {model_mismatch(baseline, current), machine_mismatch(baseline, current)}) {
    if (mismatch) result.notes.push_back(*mismatch);
  }
  for (const auto& [who, run] : {std::pair{"baseline", &baseline}, {"run", &current}}) {
    for (const std::string& reason : run->summary.unrepeatable_because) {
      result.notes.push_back(fmt::format("the {} is not repeatable: {}", who, reason));
    }
  }
  if (!result.regressed() && std::ranges::any_of(result.gates, &Gate::improves)) {
    result.notes.emplace_back(
        "the run beats the baseline; `copysim check --update` keeps the gain");
  }
  return result;
}

}  // namespace copysim::check
