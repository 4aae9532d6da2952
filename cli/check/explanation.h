#pragma once

#include <string>
#include <vector>

#include "traces/results.h"

namespace copysim::check {

/// Says which copies changed for the worse or took another path, and how. The weightiest come
/// first. Times of different model versions are not compared.
std::vector<std::string> explain(const traces::Results& baseline, const traces::Results& current);

}  // namespace copysim::check
