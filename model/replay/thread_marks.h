#pragma once

#include <functional>

#include "model/replay/step_reader.h"

namespace copysim::replay {

/// One point in a thread's course: when it was in the recording, and when it is in the replay.
struct Moment {
  Time then{};
  Time now{};
};

/// Gives a thread's HIP calls and ranges their new times. They cost nothing themselves, so each of
/// their ends keeps its place, in proportion, in the gap between the two steps around it.
class ThreadMarks {
 public:
  using Sink = std::function<void(const traces::Event&)>;

  ThreadMarks(std::deque<PackedPosition>& marks, StepSource& source, Sink sink)
      : m_marks(marks), m_source(source), m_sink(std::move(sink)) {}

  /// Writes the marks that are complete when a step begins. It is part of the HIP call `inside`.
  void step_began(Moment start, traces::HipCallId inside = {});
  void step_ended(Moment end) { m_last_end = end; }

 private:
  /// Returns whether the mark is complete.
  bool retime(traces::Event& mark, Moment start, traces::HipCallId inside);
  [[nodiscard]] Time in_gap_before(Moment start, Time then) const;

  std::deque<PackedPosition>& m_marks;
  StepSource& m_source;
  Sink m_sink;
  std::optional<traces::Event> m_next;
  bool m_is_in_hip_call = false;  ///< `m_next` has its new start already.
  Moment m_last_end;
};

}  // namespace copysim::replay
