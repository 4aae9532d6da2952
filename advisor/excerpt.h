#pragma once

#include "advisor/recording.h"

namespace copysim::advisor {

using replay::Step;
using traces::EventId;
using traces::Operation;

/// One call as the program made it: a HIP call with all that HIP did for it, or a single step.
struct ProgramCall {
  traces::ThreadId thread{};
  traces::Attribution by;
  std::string_view name;  ///< Empty if the program did not make it.
  Time start{};
  Time end{};
  std::vector<EventId> steps;
  EventId next_step{};  ///< Its thread's first after it.

  // What the remedies have done to it.
  bool is_dropped = false;
  /// Work that was over when it returned may now be under way.
  bool returns_early = false;
  /// Its copy has moved to a stream that is kept for its direction.
  bool uses_stream_of_direction = false;
};

/// A recording as the program's calls, for remedies to revise. A copy is revised independently.
class Excerpt {
 public:
  explicit Excerpt(Recording& source);

  Step& operator[](EventId id) { return m_steps[traces::number(id)]; }
  /// The step that an operation belongs to.
  Step& step_of(const Operation& operation) {
    return (*this)[operation.call != EventId::none ? operation.call : operation.id];
  }
  /// Null if the event is no recorded operation.
  Operation* operation(EventId id);
  /// Those that have not been dropped, in order.
  std::vector<Operation*> operations_of(const ProgramCall& call);
  [[nodiscard]] EventId new_event(bool is_operation) const {
    return recording->index.new_event(is_operation);
  }

  Recording* recording;
  std::vector<ProgramCall> calls;  ///< By their starts.
  std::vector<EventId> handler_waits;

 private:
  void add_step(traces::ThreadId thread, EventId id,
                std::map<traces::HipCallId, std::size_t>& hip_calls);
  [[nodiscard]] std::string_view name_at(traces::SiteId site) const;

  std::vector<Step> m_steps;      ///< By id.
  std::vector<EventId> m_owners;  ///< The step of each operation, by id.
};

}  // namespace copysim::advisor
