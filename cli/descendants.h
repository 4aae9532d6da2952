#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <vector>

namespace copysim::cli {

struct Descendant {
  pid_t id = 0;
  std::string name;
  bool is_busy = false;  ///< Running or reading a disk, as opposed to asleep.
};

/// Counts those that have ended but have not been waited for.
bool has_children();
/// The live processes that descend from this one, but for `spared` and theirs. Orphans are among
/// them once `adopt_orphans` has been called.
std::vector<Descendant> descendants(std::span<const Descendant> spared = {});
void adopt_orphans();
/// Kills them, and returns when they are gone.
void kill_descendants(std::span<const Descendant> spared = {});

}  // namespace copysim::cli
