#pragma once

#include <unistd.h>

#include <cstdio>
#include <string_view>

#include <fcntl.h>
#include <cstdlib>
#include "common/run_environment.h"

namespace copysim {

/// Ends the program that copysim is inside.
[[noreturn]] inline void leave_process(int status) {
  // Another thread may be parked with the stream locked.
  fflush_unlocked(stdout);
  _exit(status);
}

/// The same, over something that is wrong with the run itself.
[[noreturn]] inline void give_up(std::string_view reason) {
  dprintf(STDERR_FILENO, "copysim: %.*s\n", static_cast<int>(reason.size()), reason.data());
  // A wrapper may hide the status.
  const char* work = std::getenv(run_environment::device_work_directory);
  if (work == nullptr) work = std::getenv(run_environment::work_directory);
  if (work != nullptr) unlinkat(open(work, O_PATH), run_environment::intact_file, 0);
  leave_process(run_environment::bad_input_status);
}

}  // namespace copysim
