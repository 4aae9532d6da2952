// The checker as it follows the order that the program asks of HIP.

#include "checker/checker.h"

namespace copysim::checker {

using events::HipOrder;

void Checker::hip_call_began(events::ActiveHipCall& call) { m_streams.call_began(call); }

void Checker::hip_call_ended(const events::ActiveHipCall& call) {
  m_streams.call_ended(call);
  if (call.order == HipOrder::allocates && !call.error) {
    if (const auto* buffer = m_buffers.find(*pointer_to<const Address>(call.arguments[0]))) {
      add_programs_buffer(buffer->range);
    }
  } else if (call.order == HipOrder::registers && !call.error) {
    add_programs_buffer(AddressRange::of(call.arguments[0], Bytes{call.arguments[1]}));
  }
  if (m_stream_races.size() >= m_next_stream_sweep) {
    VectorClock known = m_streams.host();
    for (const SubmittedWork* submission : m_pending) {
      if (const auto& work = submission->actor.stream_work) known.keep_common(work->clock);
    }
    m_stream_races.forget(known);
    m_next_stream_sweep = 2 * m_stream_races.size() + m_pending.size() + records_between_sweeps;
  }
  update_interest_in_cpu();
}

void Checker::add_programs_buffer(AddressRange range) {
  if (const auto record = record_of(range, events::Access::write)) {
    m_stream_races.add_buffer(record->bytes.bounds());
  }
}

void Checker::join_stream(SubmittedWork& submission, const CopyRequest* copy) {
  const events::ActiveHipCall* call = m_platform.events.caller().hip_call;
  // A doorbell may cover the packets of another thread's call.
  if (call == nullptr || (copy == nullptr && m_streams.several_calls_enqueue())) return;
  submission.actor.stream_work = m_streams.work_of(*call);
  StreamWork* work = submission.actor.stream_work.get();
  if (work == nullptr) return;
  submission.actor.stream = call->by.stream;
  ++work->unfinished_submissions;
  if (copy == nullptr) return;
  for (const CopyRequest::Side& side : {copy->source, copy->destination}) {
    const auto record = record_of(side.range, events::Access::read);
    const model::Allocation* allocation = m_platform.memory.find(side.range.begin);
    work->is_pageable |= record && allocation != nullptr &&
                         allocation->kind != model::MemoryKind::device &&
                         !m_stream_races.is_in_buffer(record->bytes.bounds().begin);
  }
}

void Checker::note_signalling_through_memory(const Running& operation) {
  const std::shared_ptr<StreamWork>& work = operation.submission->actor.stream_work;
  if (work == nullptr) {
    if (operation.touches.synchronises) m_streams.host_follows_all();
  } else if (operation.touches.synchronises) {
    m_streams.mark_opaque(*work);
  } else {
    m_streams.host_follows(work->clock);
  }
}

bool Checker::is_programs_own_code() {
  const events::ThreadState& caller = m_platform.events.caller();
  return caller.hip_call == nullptr && caller.role == events::ThreadRole::program;
}

}  // namespace copysim::checker
