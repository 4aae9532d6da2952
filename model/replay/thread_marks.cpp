#include "model/replay/thread_marks.h"

#include <algorithm>

namespace copysim::replay {

void ThreadMarks::step_began(Moment start, traces::HipCallId inside) {
  for (; !m_marks.empty(); m_marks.pop_front()) {
    if (!m_next) {
      m_next = m_source.event(m_marks.front());
      std::visit(
          [this](auto& mark) {
            if constexpr (requires { mark.name; }) mark.name = m_source.kept(mark.name);
          },
          *m_next);
    }
    if (!retime(*m_next, start, inside)) return;
    m_sink(*m_next);
    m_next.reset();
  }
}

bool ThreadMarks::retime(traces::Event& mark, Moment start, traces::HipCallId inside) {
  const auto pass = [&](Time& at) {
    if (at > start.then) return false;
    at = in_gap_before(start, at);
    return true;
  };
  if (auto* range = std::get_if<traces::RangeStart>(&mark)) return pass(range->at);
  if (auto* range = std::get_if<traces::RangeEnd>(&mark)) return pass(range->at);

  auto& call = std::get<traces::HipCall>(mark);
  m_is_in_hip_call = m_is_in_hip_call || pass(call.start);
  if (!m_is_in_hip_call || call.by.hip_call == inside || !pass(call.end)) return false;
  call.end = std::max(call.end, call.start);
  m_is_in_hip_call = false;
  return true;
}

Time ThreadMarks::in_gap_before(Moment start, Time then) const {
  const Time recorded = start.then - m_last_end.then;
  const Time replayed = std::max(start.now - m_last_end.now, Time::zero());
  if (then <= m_last_end.then) return m_last_end.now;
  return m_last_end.now + nearest(FractionalTime{then - m_last_end.then} / recorded * replayed);
}

}  // namespace copysim::replay
