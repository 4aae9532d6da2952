#pragma once

#include <optional>

#include "hsa_shim/api/table.h"
#include "traces/recorder.h"

namespace copysim::hsa {

/// What the front needs from a back end in order to record. All else needs the lock.
class BackEnd {
 public:
  /// False, with nothing locked, until `hsa_init` has started a trace.
  virtual bool try_lock() = 0;
  virtual void unlock() = 0;
  /// Whether each call takes the lock anyway, so that one hold may span it and its recording.
  [[nodiscard]] virtual bool locks_for_calls() const { return false; }

  virtual traces::Recorder& recorder() = 0;
  virtual Time now() = 0;
  virtual traces::ThreadId thread() = 0;
  virtual std::optional<traces::Place> place_of(const void* pointer) = 0;
  /// What the calling thread did between its last record and `event`, where that is known.
  virtual std::optional<traces::Interlude> interlude_before(traces::EventId /*event*/) {
    return std::nullopt;
  }
  /// The calling thread has looked at the signal's value.
  virtual void saw(Address /*value*/) {}
  /// A chance to record what has finished, before the front notes a use of `signal`.
  virtual void settle(hsa_signal_t /*signal*/) {}

 protected:
  ~BackEnd() = default;
};

/// Returns `calls` with a recording wrapper round each that has an effect. Call it once.
Table with_recording(const Table& calls, BackEnd& back_end);

}  // namespace copysim::hsa
