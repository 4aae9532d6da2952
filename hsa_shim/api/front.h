#pragma once

#include <hsa/amd_hsa_signal.h>

#include "events/event_stream.h"
#include "hip_shim/publisher.h"
#include "hsa_shim/api/table.h"

namespace copysim::hsa {

/// What answers the program's HSA calls: our runtime, real ROCr on the model, or real GPUs.
struct BackEnd {
  Table calls{};
  events::StreamLock* stream = nullptr;
  /// Whether each call takes that lock anyway, so that one hold may span it and its events.
  bool locks_for_calls = false;
  hip::Publisher::Gpus gpus = hip::Publisher::Gpus::simulated;
};

/// The entry points that the program gets. Each that has an effect describes itself to the stream
/// of events, and goes on to the back end. The others are the back end's own. Call it once.
Table front_for(const BackEnd& back_end);

/// The address by which events and the model know a signal.
inline Address value_address(hsa_signal_t signal) {
  return signal.handle + offsetof(amd_signal_t, value);
}

inline hsa_signal_t signal_at(Address value) { return {value - offsetof(amd_signal_t, value)}; }

}  // namespace copysim::hsa
