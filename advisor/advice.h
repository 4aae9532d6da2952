#pragma once

#include "advisor/remedies.h"
#include "traces/guesses.h"

namespace copysim::advisor {

/// A remedy that is worth making.
struct Advice {
  const Remedy* remedy = nullptr;
  Time gain{};
  std::map<Suspect, Changed> lines;
  bool follows_others = false;        ///< Its gain is on top of earlier advice.
  std::optional<double> share_timed;  ///< Of the trace, unless all of it was.
  traces::Guesses guesses;
};

/// Those behind the time of the advice's lines. None if they are a small part of its gain.
traces::Guesses guesses_behind(const Advice& advice, const std::deque<Recording>& recordings);

/// The text of the finding. `whole` is what took `run`: "the run".
std::string message_of(const Advice& advice, const Recording& recording, Time run,
                       std::string_view whole);

}  // namespace copysim::advisor
