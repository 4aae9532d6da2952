#pragma once

#include <string>

#include "cli/check/comparison.h"

namespace copysim::check {

std::string to_text(const Comparison& comparison);
std::string to_markdown(const Comparison& comparison, std::string_view name);
/// One test case for each metric that gates, one for the findings, and one for any obstacle.
std::string to_junit(const Comparison& comparison, std::string_view name);
/// For github-action-benchmark's `customSmallerIsBetter`.
std::string to_benchmark_json(const Comparison& comparison, std::string_view name);

/// Makes any text safe between tags or quotes, in XML and in HTML.
std::string escape_markup(std::string_view text);

}  // namespace copysim::check
