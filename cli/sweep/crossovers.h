#pragma once

#include <array>

#include "cli/sweep/axis.h"
#include "cli/sweep/jobs.h"
#include "model/machine/machine.h"

namespace copysim::sweep {

using Evaluate = std::function<std::vector<Outcome>(std::span<const Point>)>;

/// Values of one axis that compete at each size, with everything else fixed.
struct Contest {
  Point fixed;
  std::string axis;
  std::vector<std::string> rivals;
};

/// Where a crossover goes when one guessed parameter of the machine changes.
struct Shift {
  std::string key;
  std::string value;
  std::optional<std::uint64_t> size;  ///< Nothing if it leaves the sizes of the sweep.
};

/// `from` is faster at the size `below`, and `to` at the size `above`.
struct Crossover {
  std::string from;
  std::string to;
  std::uint64_t below = 0;
  std::uint64_t above = 0;
  std::optional<std::vector<Shift>> shifts;  ///< The largest first, if they were looked for.
};

struct Standing {
  Contest contest;
  std::string first_winner;  ///< At the smallest size. Empty if every point failed.
  std::vector<Crossover> crossovers;
  /// Those that no rival beats at any size. There are several if they tie.
  std::vector<std::string> unbeaten;
  bool has_ties = false;  ///< For the lead, at some size.
};

using MachineAt = std::function<machine::Machine(const Point&)>;

/// The machine's guesses, all halved or doubled at once: each the way that helps the first of two
/// rivals, and each the way that helps the second.
struct Extremes {
  std::array<Point, 2> changes;
  std::vector<std::string> keys;  ///< Those that matter, and the most first.
};

/// `duel` has two rivals, which are compared at `size`.
Extremes find_extremes(const Contest& duel, std::uint64_t size, const MachineAt& machine_at,
                       const Evaluate& evaluate);

/// Finds each change of winner between neighbouring `sizes`, and narrows it to 1% by bisection.
std::vector<Standing> find_crossovers(std::span<const Contest> contests,
                                      std::span<const std::uint64_t> sizes,
                                      const Evaluate& evaluate);

/// Finds the crossovers again to 5%, with each guessed parameter in turn halved and doubled.
void find_shifts(std::span<Standing> standings, std::span<const std::uint64_t> sizes,
                 const MachineAt& machine_at, const Evaluate& evaluate);

}  // namespace copysim::sweep
