#include "cli/check/formats.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "traces/json_text.h"

namespace copysim::check {
namespace {

std::string escape_markdown(std::string_view text) {
  constexpr std::string_view special = "\\`*_[]<>|#&~$@!";
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c == '\n' || c == '\r' ? ' ' : c;
  }
  return escaped;
}

std::string junit_case(std::string_view suite, std::string_view name, std::string_view failure,
                       const std::vector<std::string>& details) {
  const std::string tag =
      fmt::format(R"(    <testcase classname="{}" name="{}" time="0")", escape_markup(suite), name);
  if (failure.empty()) return tag + "/>\n";
  return fmt::format("{}>\n      <failure message=\"{}\">{}</failure>\n    </testcase>\n", tag,
                     escape_markup(failure),
                     escape_markup(fmt::to_string(fmt::join(details, "\n"))));
}

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string escaped;
  // The trip through JSON replaces what is not UTF-8.
  for (const char c : nlohmann::json::parse(traces::json_string(text)).get<std::string>()) {
    if (std::string_view{"<>&\"'"}.find(c) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else {
      escaped += static_cast<unsigned char>(c) < ' ' && c != '\n' ? ' ' : c;
    }
  }
  return escaped;
}

std::string to_text(const Comparison& comparison) {
  const auto row = [](const std::vector<std::string>& cells) {
    return fmt::format("{:<12}{:>12}{:>12} {:>11}{:>8}  {}\n", cells[0], cells[1], cells[2],
                       cells[3], cells[4], cells[5]);
  };
  std::string text =
      fmt::format("copysim check: {}\n{}", comparison.verdict(), row(Comparison::columns));
  for (const Gate& gate : comparison.gates) text += row(gate.cells());
  for (const std::string& cause : comparison.causes) text += fmt::format("- {}\n", cause);
  for (const std::string& finding : comparison.findings) text += finding + '\n';
  for (const std::string& note : comparison.notes) text += fmt::format("note: {}\n", note);
  return text;
}

std::string to_markdown(const Comparison& comparison, std::string_view name) {
  std::string text =
      fmt::format("### {}: {}\n\n| {} |\n|---|--:|--:|--:|--:|---|\n", escape_markdown(name),
                  escape_markdown(comparison.verdict()), fmt::join(Comparison::columns, " | "));
  for (const Gate& gate : comparison.gates) {
    std::vector<std::string> cells = gate.cells();
    if (gate.fails()) cells.back() = fmt::format("**{}**", cells.back());
    text += fmt::format("| {} |\n", fmt::join(cells, " | "));
  }
  text += '\n';
  for (const auto* lines : {&comparison.causes, &comparison.findings, &comparison.notes}) {
    for (const std::string& line : *lines) text += fmt::format("- {}\n", escape_markdown(line));
  }
  return text;
}

std::string to_junit(const Comparison& comparison, std::string_view name) {
  std::string cases;
  int count = 1;
  for (const Gate& gate : comparison.gates) {
    if (!gate.tolerance) continue;
    ++count;
    const std::vector<std::string> cells = gate.cells();
    const std::string failure = fmt::format("{} rose from {} to {} ({}; the limit is {})", cells[0],
                                            cells[1], cells[2], cells[3], cells[4]);
    cases += junit_case(name, gate.title(), gate.fails() ? failure : "", comparison.causes);
  }
  if (comparison.obstacle) {
    ++count;
    cases += junit_case(name, "comparison", *comparison.obstacle, comparison.notes);
  }
  const bool has_findings = !comparison.findings.empty();
  cases += junit_case(name, "findings", has_findings ? comparison.findings.front() : "",
                      comparison.findings);
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\" time=\"0\">\n"
      "{}  </testsuite>\n</testsuites>\n",
      escape_markup(name), count,
      std::ranges::count_if(comparison.gates, &Gate::fails) + (has_findings ? 1 : 0) +
          (comparison.obstacle ? 1 : 0),
      cases);
}

std::string to_benchmark_json(const Comparison& comparison, std::string_view name) {
  using Json = nlohmann::ordered_json;
  Json results = Json::array();
  for (const Gate& gate : comparison.gates) {
    // A part of a run would enter the history as a gain.
    if (!gate.current || !comparison.is_complete) continue;
    std::string_view unit = gate.metric == Metric::bytes ? "bytes" : "ns";
    if (gate.metric == Metric::count) unit = "copies";
    results.push_back({{"name", fmt::format("{}: {}", name, gate.title())},
                       {"unit", unit},
                       {"value", *gate.current},
                       {"extra", "on " + comparison.machine}});
  }
  return results.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace copysim::check
