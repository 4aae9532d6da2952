#include "advisor/stream_order.h"

#include <algorithm>
#include <utility>

#include "advisor/call_names.h"
#include "advisor/edits.h"

namespace copysim::advisor {
namespace {

using StreamId = std::uint64_t;
constexpr StreamId null_stream = 0;
/// Bounds the search for conflicts. An operation is taken to need the oldest of this many.
constexpr std::size_t most_recalled = 32;

/// Part of a recorded stream: what stays in it, or what has moved to the stream of a direction.
using Lane = std::optional<traces::Direction>;

class StreamOrder {
 public:
  explicit StreamOrder(Excerpt& excerpt) : m_excerpt(excerpt) {}

  void add(const ProgramCall& call) {
    m_differs = m_differs || call.returns_early || call.uses_stream_of_direction;
    if (call.is_dropped) return;
    const StreamId stream = call.by.stream.value_or(null_stream);
    if (call.name.starts_with("hipStreamWaitEvent")) {
      for (const auto& [other, operations] : m_events) append(m_awaited[stream], operations);
      enqueue(call, stream);
    } else if (call.name.starts_with("hipEventRecord")) {
      enqueue(call, stream);
      m_events[stream] = last_of(stream);
    } else if (enqueues_work(call.name) && !uses_cpu(call)) {
      enqueue(call, stream);
    } else if (is_hip(call.name)) {
      block(call, stream);
    } else if (!m_excerpt.operations_of(call).empty()) {
      wait_for_conflicts(call);
    }
  }

 private:
  using Operations = std::vector<const Operation*>;

  static void append(Operations& all, const Operations& more) {
    all.insert(all.end(), more.begin(), more.end());
  }

  /// A copy of pageable memory blocks, even if it is called asynchronous.
  bool uses_cpu(const ProgramCall& call) {
    const auto unpins = [&](EventId id) {
      return !m_excerpt[id].revision.is_dropped && !m_excerpt[id].releases.empty();
    };
    return std::ranges::any_of(call.steps, unpins) ||
           std::ranges::any_of(m_excerpt.operations_of(call),
                               [](const auto* each) { return replay::is_by_thread_itself(*each); });
  }

  /// The operations that end the stream, and for the null stream all others too.
  Operations last_of(StreamId stream) {
    Operations last;
    for (const auto& [id, lanes] : m_streams) {
      if (id != stream && id != null_stream && stream != null_stream) continue;
      for (const auto& [lane, recent] : lanes) last.push_back(recent.back());
    }
    return last;
  }

  Operations predecessors(const Operation& operation, StreamId stream, Lane own, bool is_marker) {
    Operations earlier = std::exchange(m_awaited[stream], {});
    const auto last = m_last_in_direction.find(operation.unit);
    if (own && last != m_last_in_direction.end()) earlier.push_back(last->second);
    for (const auto& [id, lanes] : m_streams) {
      if (id != stream && id != null_stream && stream != null_stream) continue;
      for (const auto& [lane, recent] : lanes) {
        if (lane == own || is_marker) {
          earlier.push_back(recent.back());
          continue;
        }
        const auto needed = std::find_if(recent.rbegin(), recent.rend(), [&](const auto* each) {
          return may_conflict(m_excerpt, *each, operation);
        });
        if (needed != recent.rend()) {
          earlier.push_back(*needed);
        } else if (recent.size() == most_recalled) {
          earlier.push_back(recent.front());
        }
      }
    }
    return earlier;
  }

  /// Forgets the order that the recorded HIP gave the step, which depended on the recorded times.
  void forget_order(Step& step) {
    auto* call = std::get_if<traces::Call>(&step.record);
    for (Operation& operation : step.operations) {
      std::erase_if(operation.causes, [&](const traces::Cause& cause) {
        if (m_excerpt.operation(cause.event) == nullptr) return false;
        std::erase(call->dependencies, cause.signal);
        return true;
      });
    }
  }

  void follow(Step& step, const Operation& operation, const Operation& earlier, bool by_event) {
    const bool is_in_queue = earlier.engine != traces::Engine::sdma;
    const bool is_same_call = earlier.by.hip_call == operation.by.hip_call;
    if (earlier.unit == operation.unit && (is_in_queue || is_same_call)) return;
    EventId awaited = earlier.id;
    // An event is a barrier, and so is the way to learn that a kernel without a signal has ended.
    if (is_in_queue ? earlier.signal == traces::SignalId::none : by_event) {
      const std::string gpu{earlier.unit.substr(0, earlier.unit.find('.'))};
      awaited = m_excerpt.new_event(true);
      Step& marker = step.revision.inserted.emplace_back(replay::barrier_step(
          m_excerpt.new_event(false), awaited,
          is_in_queue ? earlier.unit
                      : m_excerpt.recording->kept(gpu + ".queue of " + std::string{earlier.unit})));
      if (!is_in_queue) marker.revision.follows = {earlier.id};
    }
    if (std::ranges::count(step.revision.follows, awaited) == 0) {
      step.revision.follows.push_back(awaited);
    }
  }

  void enqueue(const ProgramCall& call, StreamId stream) {
    for (const EventId id : call.steps) {
      Step& step = m_excerpt[id];
      if (m_differs && std::holds_alternative<traces::Wait>(step.record)) {
        step.revision.is_dropped = true;
      }
      if (step.revision.is_dropped || step.operations.empty()) continue;
      const bool is_barrier = step.operations.back().work == traces::Work::barrier;
      // The barriers before a copy or a kernel are part of the recorded order.
      if (m_differs && is_barrier && enqueues_work(call.name)) {
        step.revision.is_dropped = true;
        continue;
      }
      if (m_differs) forget_order(step);
      for (const Operation& operation : step.operations) {
        const Lane lane = call.uses_stream_of_direction ? operation.direction : std::nullopt;
        for (const Operation* earlier : predecessors(operation, stream, lane, is_barrier)) {
          if (m_differs) follow(step, operation, *earlier, lane && earlier->direction != lane);
        }
        recall(operation, stream, lane);
      }
    }
  }

  void recall(const Operation& operation, StreamId stream, Lane lane) {
    if (lane) m_last_in_direction[operation.unit] = &operation;
    std::deque<const Operation*>& recent = m_streams[stream][lane];
    if (recent.size() == most_recalled) recent.pop_front();
    recent.push_back(&operation);
  }

  void block(const ProgramCall& call, StreamId stream) {
    const bool only_prepares = mentions(call.name, "alloc") || mentions(call.name, "Alloc") ||
                               mentions(call.name, "Create") || pins_on_request(call.name);
    if (only_prepares) return;
    // A synchronisation's recorded waits come first, as it has nothing to do after them.
    add_wait(call, last_of(stream), synchronises(call.name));
    // A graph's work, for one, goes on after its call.
    for (const Operation* each : m_excerpt.operations_of(call)) {
      if (each->end > call.end) recall(*each, stream, {});
    }
    if (call.name != "hipDeviceSynchronize") return;
    m_streams.clear();
    m_differs = false;
  }

  /// A correct program would wait before its own memcpy touches a buffer that is in use.
  void wait_for_conflicts(const ProgramCall& call) {
    Operations needed;
    const Operation& own = *m_excerpt.operations_of(call).front();
    for (const auto& [id, lanes] : m_streams) {
      for (const auto& [lane, recent] : lanes) {
        std::ranges::copy_if(recent, std::back_inserter(needed),
                             [&](const auto* each) { return may_conflict(m_excerpt, *each, own); });
      }
    }
    add_wait(call, needed, false);
  }

  void add_wait(const ProgramCall& call, const Operations& operations, bool at_its_end) {
    const EventId step = at_its_end || call.steps.empty() ? call.next_step : call.steps.front();
    if (!m_differs || step == EventId::none || operations.empty()) return;
    replay::Revision::AddedWait wait{at_its_end ? call.end : call.start};
    for (const Operation* each : operations) wait.operations.push_back(each->id);
    m_excerpt[step].revision.waits.push_back(std::move(wait));
  }

  Excerpt& m_excerpt;
  bool m_differs = false;  ///< Whether work may be under way that was not in the recording.
  std::map<StreamId, std::map<Lane, std::deque<const Operation*>>> m_streams;
  std::map<std::string_view, const Operation*> m_last_in_direction;  ///< By its engine.
  std::map<StreamId, Operations> m_events;   ///< What each stream's latest event stands for.
  std::map<StreamId, Operations> m_awaited;  ///< By each stream's next operation.
};

}  // namespace

void restore_stream_order(Excerpt& excerpt) {
  const auto changes_order = [](const ProgramCall& call) {
    return call.returns_early || call.uses_stream_of_direction;
  };
  if (std::ranges::none_of(excerpt.calls, changes_order)) return;
  StreamOrder order(excerpt);
  for (const ProgramCall& call : excerpt.calls) order.add(call);
}

}  // namespace copysim::advisor
