#pragma once

#include <copysim/copy_settings.h>

#include <functional>
#include <unordered_map>

#include "model/replay/index.h"
#include "traces/copy_finder.h"

namespace copysim::replay {

/// Replaces a trace's pageable copies with the steps that the copy engine would take.
class Planner {
 public:
  using Play = std::function<void(Step)>;

  Planner(Index& index, const MachineCosts& target, const transfer::EngineSettings& settings)
      : m_index(index), m_target(target), m_settings(settings) {}

  /// Takes note of a recorded copy, if it is one to replace.
  void consider(const traces::Copy& copy);

  /// Whether the event is part of a copy that is replaced.
  [[nodiscard]] bool replaces(EventId event) const {
    return traces::number(event) < m_replaced.size() && m_replaced[traces::number(event)];
  }

  /// Plays the new steps, if `recorded` is where a replaced copy first touched the GPU. They have
  /// no times.
  void play_instead_of(const traces::Operation& recorded, const Play& play);

 private:
  struct Request {
    traces::Direction direction{};
    traces::Path path{};
    Bytes bytes;
    traces::Place on_gpu;
    std::optional<traces::PageablePlace> pageable;
  };

  class Writer;

  [[nodiscard]] traces::Path path_for(const traces::Copy& copy) const;

  Index& m_index;
  const MachineCosts& m_target;
  transfer::EngineSettings m_settings;
  std::vector<bool> m_replaced;
  std::unordered_map<EventId, Request> m_requests;
  /// Each thread has its own staging buffers.
  std::map<traces::ThreadId, std::vector<traces::AllocationId>> m_buffers;
};

}  // namespace copysim::replay
