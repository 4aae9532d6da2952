#pragma once

#include "bench/options.h"
#include "cli/run_command.h"

namespace copysim::cli {

struct BenchOptions {
  RunOptions run;
  bench::Options measuring;
  bool has_repeats = false;
};

/// Runs the measuring program as `copysim run` would, and returns the exit status.
int bench_command(BenchOptions options);

}  // namespace copysim::cli
