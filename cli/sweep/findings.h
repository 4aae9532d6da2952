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
    std::uint64_t size = 0;
    std::string reason;
  };

  Point fixed;
  Setting direct_below;
  Setting pin_uploads_above;
  Setting pin_downloads_above;
};

struct Row {
  Point point;
  Outcome outcome;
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
