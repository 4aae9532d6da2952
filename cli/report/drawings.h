#pragma once

#include <string>

#include "cli/report/usage.h"
#include "model/machine/machine.h"

/// The parts of a report that are no charts, as SVG.
namespace copysim::report {

/// A strip for each engine and link, which is darker where it was busier.
std::string draw_usage(const Usage& usage, Time length);

/// The nodes and links, with those that the run used picked out.
std::string draw_topology(const machine::Machine& machine, const Usage& usage);

}  // namespace copysim::report
