#pragma once

#include <random>
#include <vector>

#include "checker/options/check_options.h"
#include "checker/options/injection.h"
#include "checker/reporter.h"
#include "model/platform.h"

namespace copysim::checker {

/// Decides which of the program's calls and completions fail, and notes each in the trace.
class Injector {
 public:
  Injector(model::Platform& platform, Reporter& reporter, const CheckOptions& options);

  /// Counts one chance for that fault. `victim` is asked only if it strikes.
  bool strikes(Fault fault, const std::function<Mention()>& victim);

 private:
  struct Plan {
    Injection injection;
    std::mt19937_64 dice;
    std::uint64_t chances = 0;
  };

  void degrade_links(const Injection& injection);

  model::Platform& m_platform;
  Reporter& m_reporter;
  std::vector<Plan> m_plans;
  std::uint64_t m_struck = 0;
};

}  // namespace copysim::checker
