#pragma once

#include <memory>
#include <unordered_map>

#include "checker/vector_clock.h"
#include "common/address.h"
#include "events/program_records.h"

namespace copysim::checker {

/// All that one HIP call has put in a stream.
struct StreamWork {
  VectorClock clock;
  Epoch epoch;
  /// The host waits for it, and had waited for everything else, so nothing is unordered with it.
  bool is_alone = false;
  /// It has pageable memory on one side, so HIP does not promise to return before it is done.
  bool is_pageable = false;
  std::size_t unfinished_submissions = 0;
};

/// The order that a program asks of HIP: that of each stream, of events, of the null stream and of
/// the calls that block. It does not depend on the queue or engine that HIP picks for a stream.
///
/// Wherever it cannot know, it assumes an order, which can hide a race but not invent one. So all
/// threads share what any has waited for, and all devices share one null stream.
class StreamOrder {
 public:
  void call_began(const events::ActiveHipCall& call);
  void call_ended(const events::HipCall& call);

  /// What the call is putting in a stream. Null if it puts nothing there.
  [[nodiscard]] std::shared_ptr<StreamWork> work_of(const events::HipCall& call) const;
  [[nodiscard]] bool several_calls_enqueue() const { return m_enqueuing > 1; }

  /// The work may wait for anything or let anything go on, by means that no HIP call shows. Until
  /// the host has waited for it, no order can be ruled out.
  void mark_opaque(const StreamWork& work);
  [[nodiscard]] bool can_judge_host() const { return !m_has_opaque_work; }
  [[nodiscard]] bool can_judge(const StreamWork& work) const {
    return can_judge_host() && !m_excused.knows(work.epoch);
  }

  /// What the host has waited for.
  [[nodiscard]] const VectorClock& host() const { return m_host; }
  [[nodiscard]] bool has_unawaited_work() const { return !m_host.knows(m_chains.all()); }
  void host_follows(const VectorClock& clock);
  void host_follows_all() { host_follows(m_chains.all()); }

 private:
  struct Stream {
    VectorClock clock;
    Epoch latest;
    /// It takes turns with the null stream.
    bool is_blocking = true;
  };

  struct OpenCall {
    events::HipCallId id{};
    events::HipOrder order{};
    decltype(events::ActiveHipCall::arguments) arguments{};
    std::shared_ptr<StreamWork> work;
    /// What it waits for, as of its start. Another thread may record its event again meanwhile.
    VectorClock awaited;
  };

  /// What the stream's next work will follow, apart from the host.
  VectorClock tail_of(std::uint64_t stream);
  VectorClock awaited_by(const OpenCall& call, std::optional<std::uint64_t> stream);
  std::shared_ptr<StreamWork> enqueue(std::uint64_t stream, const OpenCall& call);

  Chains m_chains;
  VectorClock m_host;
  std::unordered_map<std::uint64_t, Stream> m_streams;
  VectorClock m_blocking_streams;
  std::unordered_map<std::uintptr_t, VectorClock> m_events;  ///< By HIP's handle.
  std::unordered_map<events::ThreadId, OpenCall> m_calls;
  std::size_t m_enqueuing = 0;

  bool m_has_opaque_work = false;
  VectorClock m_opaque;
  VectorClock m_excused;
};

}  // namespace copysim::checker
