#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

namespace copysim::cli {

struct Ending {
  int status = 0;
  int signal = 0;  ///< Zero unless a signal ended the program.
  bool timed_out = false;

  /// From what `waitpid` gives.
  static Ending of(int wait_status);
  [[nodiscard]] int shell_status() const { return signal != 0 ? 128 + signal : status; }
};

/// Starts a program, which gets `death_signal` if this process dies. `prepare`, if any, runs in the
/// child first, and returns false after an error. Throws InputError if the program cannot start.
pid_t spawn(const std::vector<std::string>& command, const std::vector<std::string>& environment,
            int death_signal, const std::function<bool()>& prepare = nullptr);

/// The signals that ask this process to stop, but for those that it was told to ignore.
std::vector<int> stop_signals();
/// The keyboard's signals go to the whole foreground group, so children have had them already.
bool came_from_keyboard(int signal);

}  // namespace copysim::cli
