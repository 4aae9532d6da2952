#pragma once

#include "advisor/excerpt.h"

namespace copysim::advisor {

/// When the excerpt ends, as it now stands. Throws InputError if it cannot be replayed.
Time time_by_replay(Excerpt& excerpt);

}  // namespace copysim::advisor
