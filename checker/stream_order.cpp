#include "checker/stream_order.h"

#include <utility>

namespace copysim::checker {
namespace {

using events::HipOrder;

constexpr std::uint64_t null_stream = 0;
constexpr std::uintptr_t hip_stream_non_blocking = 1;

bool enqueues(HipOrder order) {
  using enum HipOrder;
  return order == async || order == blocks || order == opaque || order == records_event ||
         order == awaits_event;
}

}  // namespace

VectorClock StreamOrder::tail_of(std::uint64_t stream) {
  const Stream& state = m_streams[stream];
  VectorClock tail = state.clock;
  if (stream == null_stream) {
    tail.learn(m_blocking_streams);
  } else if (state.is_blocking) {
    tail.learn(m_streams[null_stream].clock);
  }
  return tail;
}

std::shared_ptr<StreamWork> StreamOrder::enqueue(std::uint64_t stream, const OpenCall& call) {
  auto work = std::make_shared<StreamWork>();
  work->is_alone = call.order == HipOrder::blocks && !has_unawaited_work();
  work->clock = tail_of(stream);
  work->clock.learn(m_host);
  if (call.order == HipOrder::awaits_event) work->clock.learn(m_events[call.arguments[1]]);

  Stream& state = m_streams[stream];
  work->epoch = state.latest = m_chains.stamp(work->clock, state.latest);
  state.clock = work->clock;
  if (state.is_blocking) m_blocking_streams.learn(work->clock);
  if (call.order == HipOrder::records_event) m_events[call.arguments[0]] = work->clock;
  if (call.order == HipOrder::opaque) mark_opaque(*work);
  return work;
}

VectorClock StreamOrder::awaited_by(const OpenCall& call, std::optional<std::uint64_t> stream) {
  switch (call.order) {
    case HipOrder::syncs_stream: return tail_of(*stream);
    case HipOrder::syncs_event: return m_events[call.arguments[0]];
    case HipOrder::syncs_two_events: {
      VectorClock both = m_events[call.arguments[1]];
      both.learn(m_events[call.arguments[2]]);
      return both;
    }
    case HipOrder::syncs_all: return m_chains.all();
    default: return {};
  }
}

void StreamOrder::call_began(const events::ActiveHipCall& call) {
  OpenCall& open = m_calls[call.thread];
  open = {.id = call.by.hip_call, .order = call.order, .arguments = call.arguments};
  if (enqueues(call.order)) {
    open.work = enqueue(*call.by.stream, open);
    ++m_enqueuing;
  } else {
    open.awaited = awaited_by(open, call.by.stream);
  }
}

void StreamOrder::call_ended(const events::HipCall& call) {
  OpenCall& open = m_calls[call.thread];
  if (const std::shared_ptr<StreamWork> work = std::move(open.work)) {
    --m_enqueuing;
    // HIP does some copies and fills at once, on the CPU, and waits for the stream first.
    const bool has_blocked = work->is_pageable || work->unfinished_submissions == 0;
    if (open.order == HipOrder::blocks || (open.order == HipOrder::async && has_blocked)) {
      host_follows(work->clock);
    }
  } else if (call.error) {
    return;
  } else if (open.order == HipOrder::takes_stream_flags) {
    m_streams[*call.by.stream].is_blocking = (open.arguments[1] & hip_stream_non_blocking) == 0;
  } else {
    open.awaited.learn(awaited_by(open, call.by.stream));
    host_follows(open.awaited);
  }
}

std::shared_ptr<StreamWork> StreamOrder::work_of(const events::HipCall& call) const {
  const auto open = m_calls.find(call.thread);
  return open != m_calls.end() && open->second.id == call.by.hip_call ? open->second.work : nullptr;
}

void StreamOrder::mark_opaque(const StreamWork& work) {
  m_opaque.learn(work.epoch);
  m_has_opaque_work = true;
  host_follows({});
}

void StreamOrder::host_follows(const VectorClock& clock) {
  m_host.learn(clock);
  if (m_has_opaque_work && m_host.knows(m_opaque)) {
    m_has_opaque_work = false;
    m_host = m_excused = m_chains.all();
  }
}

}  // namespace copysim::checker
