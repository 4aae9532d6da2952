#pragma once

#include "cli/sweep/crossovers.h"
#include "cli/sweep/subject.h"

namespace copysim::sweep {

/// What to find out.
struct Question {
  Subject subject;
  std::vector<Axis> axes;
  std::string
      compared;  ///< The axis whose values compete at each size. Empty leaves the choice open.
  bool wants_thresholds = false;
  bool wants_shifts = false;
};

/// The copy engine's three settings, for one value of each further axis.
struct Thresholds {
  struct Setting {
    std::optional<std::uint64_t> size;  ///< Nothing without a crossover.
    std::string reason;
    /// The least and the most that the machine's guesses allow. Nothing if they could undo it.
    std::optional<std::pair<std::uint64_t, std::uint64_t>> range;
    std::vector<std::string> guesses;  ///< Those that move it, and the most first.
  };

  Point fixed;
  Setting direct_below;
  Setting pin_uploads_above;
  Setting pin_downloads_above;
};

struct Row {
  Point point;
  Outcome outcome;
  std::size_t ties = 0;  ///< Of a best row: how many others are as fast.
};

struct Findings {
  std::vector<Row> rows;
  /// The fastest row for each size and direction, which are the work to do and not settings.
  std::vector<Row> best;
  std::vector<Standing> standings;
  std::vector<Thresholds> thresholds;
};

/// Adds the axes that the question implies, and returns its points. Throws InputError.
std::vector<Point> prepare(Question& question);

Findings answer(const Question& question, std::span<const Point> points, const Evaluate& evaluate);

}  // namespace copysim::sweep
