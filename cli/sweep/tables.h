#pragma once

#include "cli/sweep/findings.h"

namespace copysim::sweep {

/// The table, and the conclusions below it.
std::string to_text(const Question& question, const Findings& findings);
std::string to_csv(const Question& question, const Findings& findings);
/// The text of sweep.json.
std::string to_json(const Question& question, const Findings& findings, check::Metric metric);

}  // namespace copysim::sweep
