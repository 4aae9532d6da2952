#pragma once

#include "advisor/excerpt.h"

namespace copysim::advisor {

/// Adds the dependencies and waits that HIP would need once calls return early.
///
/// HIP orders only work that is unfinished. Where the recorded thread had waited, the trace has no
/// dependency for the next operation of the stream, and no wait in the next synchronisation. So
/// from a call that returns early until the next wait for everything, this works the order out
/// again from the program's calls. The trace does not name events, or say which streams wait for
/// the null stream, so it assumes the stricter order, which can only make a gain smaller.
void restore_stream_order(Excerpt& excerpt);

}  // namespace copysim::advisor
