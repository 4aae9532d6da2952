#pragma once

#include <string>
#include <vector>

namespace copysim::cli {

struct Ending {
  int status = 0;
  int signal = 0;  ///< Zero unless a signal ended the program.

  [[nodiscard]] int shell_status() const { return signal != 0 ? 128 + signal : status; }
};

/// Runs a program with this process's standard streams until it ends. Requests to stop are passed
/// on to it, so that the caller lives to collect the results. Throws InputError if it cannot start.
Ending supervise(const std::vector<std::string>& command,
                 const std::vector<std::string>& environment);

}  // namespace copysim::cli
