#include "advisor/excerpt.h"

#include <algorithm>

namespace copysim::advisor {

using traces::number;

Excerpt::Excerpt(Recording& source)
    : recording(&source), m_steps(source.records.size() + 1), m_owners(m_steps.size()) {
  std::map<traces::HipCallId, std::size_t> hip_calls;
  for (const traces::Event& event : source.records) {
    const auto* call = std::get_if<traces::HipCall>(&event);
    if (call == nullptr) continue;
    hip_calls[call->by.hip_call] = calls.size();
    calls.push_back({call->thread, call->by, call->name, call->start, call->end});
  }
  for (const auto& [thread, chain] : source.index.threads) {
    for (EventId id{chain.first}; id != EventId::none; id = EventId{source.index[id].next}) {
      add_step(thread, id, hip_calls);
    }
  }
  std::ranges::stable_sort(calls, {}, [](const auto& call) {
    return std::pair{call.start, call.end};
  });

  std::map<traces::ThreadId, EventId> next_steps;
  for (auto call = calls.rbegin(); call != calls.rend(); ++call) {
    EventId& next = next_steps[call->thread];
    call->next_step = next;
    if (!call->steps.empty()) next = call->steps.front();
  }
}

void Excerpt::add_step(traces::ThreadId thread, EventId id,
                       std::map<traces::HipCallId, std::size_t>& hip_calls) {
  const Step& step = (*this)[id] = recording->step(recording->index, id);
  for (const Operation& each : step.operations) m_owners[number(each.id)] = id;
  if (std::holds_alternative<Operation>(step.record)) m_owners[number(id)] = id;
  const auto* wait = std::get_if<traces::Wait>(&step.record);
  if (wait != nullptr && replay::runs_handler(*wait)) return handler_waits.push_back(id);

  std::visit(
      [&](const auto& record) {
        std::size_t place = calls.size();
        if (record.by.hip_call != traces::HipCallId::none) {
          place = hip_calls.try_emplace(record.by.hip_call, place).first->second;
        }
        if (place == calls.size()) {
          calls.push_back({thread, record.by, this->name_at(record.by.site), record.start});
        }
        calls[place].steps.push_back(id);
        if (!std::holds_alternative<Operation>(step.record) || calls[place].end == Time::zero()) {
          calls[place].end = std::max(calls[place].end, record.end);
        }
      },
      step.record);
}

std::string_view Excerpt::name_at(traces::SiteId site) const {
  const auto found = recording->sites.find(site);
  return found != recording->sites.end() ? found->second->call : "";
}

Operation* Excerpt::operation(EventId id) {
  if (number(id) >= m_owners.size() || m_owners[number(id)] == EventId::none) return nullptr;
  Step& step = (*this)[m_owners[number(id)]];
  if (auto* own = std::get_if<Operation>(&step.record)) return own;
  return &*std::ranges::find(step.operations, id, &Operation::id);
}

std::vector<Operation*> Excerpt::operations_of(const ProgramCall& call) {
  std::vector<Operation*> operations;
  for (const EventId id : call.steps) {
    Step& step = (*this)[id];
    if (step.revision.is_dropped) continue;
    if (auto* own = std::get_if<Operation>(&step.record)) operations.push_back(own);
    for (Operation& each : step.operations) operations.push_back(&each);
  }
  return operations;
}

}  // namespace copysim::advisor
