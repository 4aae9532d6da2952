#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/spawn.h"

namespace copysim::cli {

/// Runs a program with this process's standard streams, and leaves nothing of it behind if copysim
/// is killed.
///
/// A process cannot act on its own SIGKILL, so making one of these splits copysim in two. The
/// process that the user started stays in the constructor: it passes on signals, and ends as its
/// child does. The child returns and does the work. If either is killed, the other kills the
/// program and all that it started. Make it before anything that needs clearing up.
class Foreground {
 public:
  struct Hooks {
    /// Called every few milliseconds, and again at once if it returns true.
    std::function<bool()> meanwhile;
    /// Whether a process that the program left in the background has opened a GPU.
    std::function<bool(pid_t)> uses_gpu = [](pid_t /*process*/) { return false; };
  };

  Foreground();

  /// Returns when the program has ended, and so has what it left in the background, but for daemons
  /// that stay idle and away from the GPU. Requests to stop are passed on, so that the caller lives
  /// to collect the results, and are held off from then on. Throws InputError if the program cannot
  /// start.
  [[nodiscard]] Ending run(const std::vector<std::string>& command,
                           const std::vector<std::string>& environment, const Hooks& hooks) const;

 private:
  pid_t m_guardian = 0;  ///< Our parent, for as long as copysim has not been killed.
};

}  // namespace copysim::cli
