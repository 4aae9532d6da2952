#pragma once

#include "advisor/remedies.h"

namespace copysim::advisor {

/// A remedy that is worth making.
struct Advice {
  const Remedy* remedy = nullptr;
  Time gain{};
  std::map<Suspect, Changed> lines;
  bool follows_others = false;        ///< Its gain is on top of earlier advice.
  std::optional<double> share_timed;  ///< Of the trace, unless all of it was.
};

/// The text of the finding. `whole` is what took `run`: "the run".
std::string message_of(const Advice& advice, const Recording& recording, Time run,
                       std::string_view whole);

}  // namespace copysim::advisor
