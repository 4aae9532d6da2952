#pragma once

#include <gmock/gmock.h>

#include "tests/support/command.h"

namespace copysim::testing {

using ::testing::HasSubstr;

/// A run of one of the programs in tests/hsa/scenarios.cpp.
struct Scenario : SimulatedRun {
  explicit Scenario(const std::string& name, const Words& options = {},
                    const Words& environment = {})
      : SimulatedRun({test_program("hsa_scenarios"), name}, options, environment) {}
};

}  // namespace copysim::testing
