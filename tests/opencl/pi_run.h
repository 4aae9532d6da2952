#pragma once

#include <gmock/gmock.h>

#include <string>

#include "tests/support/command.h"

/// Runs kernels on a simulated Pi, through `copysim run`.
namespace copysim::testing {

using Shape = traces::QpuTotals::Shape;

inline const std::string opencl_scenarios = test_program("opencl_scenarios");

inline SimulatedRun run_on_pi(Words arguments, Words options = {}) {
  arguments.insert(arguments.begin(), opencl_scenarios);
  options.insert(options.begin(), {"-m", "rpi3"});
  return SimulatedRun(arguments, options);
}

struct Launch {
  int x = 12;
  int y = 1;
  int groups = 1;
  int ints = 1024;  ///< In each buffer.
};

/// The source has a kernel `k`. Its buffers count up from 0, and an int that it takes is 256.
inline SimulatedRun run_source(const std::string& source, Launch launch = {},
                               const Words& options = {}) {
  return run_on_pi({"kernel", source, std::to_string(launch.x), std::to_string(launch.y),
                    std::to_string(launch.groups), std::to_string(launch.ints)},
                   options);
}

/// The body starts on line 2.
inline std::string kernel_with(const std::string& body) {
  return "__kernel void k(__global int* in, __global int* out, __local int* scratch, int n) {\n" +
         body + "}";
}

inline SimulatedRun run_body(const std::string& body, Launch launch = {},
                             const Words& options = {}) {
  return run_source(kernel_with(body), launch, options);
}

inline std::string awaited(const std::string& copy) {
  return "{ event_t e = async_work_group_" + copy + "; wait_group_events(1, &e); }";
}

inline traces::QpuTotals profile_of(const SimulatedRun& run) {
  EXPECT_EQ(run.status, 0) << run.err;
  return run.summary().qpu_kernels.at("k");
}

auto finding(traces::FindingKind kind, const auto&... parts) {
  return ::testing::AllOf(
      ::testing::Field(&traces::Summary::Finding::kind, kind),
      ::testing::Field(&traces::Summary::Finding::message, ::testing::HasSubstr(parts))...);
}

}  // namespace copysim::testing
