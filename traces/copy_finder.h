#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "traces/calls.h"
#include "traces/route.h"

namespace copysim::traces {

/// A copy as its program sees it, with the staging or pinning that went into it.
struct Copy {
  Direction direction{};
  Engine engine{};
  Path path = Path::none;
  Bytes bytes;
  Time host{};
  Time queued{};
  Time busy{};
  Time staging{};  ///< In the CPU's copies to or from a staging buffer.
  Time pinning{};  ///< In locking and unlocking.

  /// Whether it is one run of bytes between pageable memory and a GPU, which has a choice of paths.
  bool is_pageable = false;
  std::optional<Place> on_gpu;
  std::optional<PageablePlace> pageable;
  EventId first_transfer{};     ///< Its first operation that touches the GPU.
  std::vector<EventId> events;  ///< All of its calls and operations.
  bool is_fill = false;
};

/// Puts a trace's transfers together with their staging and pinning, in bounded memory.
class CopyFinder {
 public:
  /// Copies come late, and in no particular order.
  explicit CopyFinder(std::function<void(const Copy&)> consume) : m_consume(std::move(consume)) {}

  void add(const Event& event);
  /// Gives up the copies that are held back. A new process does this too.
  void finish();

 private:
  /// One of the two steps through a staging buffer, which waits for the other.
  struct Half {
    Bytes offset;
    Copy copy;
  };

  /// Host memory that a GPU can reach.
  struct Buffer {
    Bytes size;
    bool is_lock = false;
    std::optional<PageablePlace> pageable;
    EventId call{};
    Time locking{};
    std::uint64_t uses = 0;
    std::deque<Half> halves;
  };

  /// A staged copy that a further chunk may lengthen, if its last one filled a buffer.
  struct Chunks {
    Copy copy;
    bool may_go_on = false;
  };

  void add_record(const Operation& operation);
  void add_record(const Call& call);
  void add_record(const Allocation& allocation);
  void add_record(const Release& release);
  void add_record(const Process& /*process*/) { finish(); }
  void add_record(const auto& /*other*/) {}

  Buffer* buffer_of(const Traffic& side);
  void use_lock(Buffer& lock, Copy copy, Bytes offset);
  void meet(Buffer& buffer, Half half, bool is_second);
  void add_chunk(Chunks chunk);
  void flush(Buffer& buffer);

  std::function<void(const Copy&)> m_consume;
  std::map<AllocationId, Buffer> m_buffers;
  std::unordered_map<EventId, AllocationId> m_locking;  ///< By the call that is under way.
  std::map<EventId, Copy> m_unlocking;                  ///< Likewise.
  std::deque<Chunks> m_staged;
};

}  // namespace copysim::traces
