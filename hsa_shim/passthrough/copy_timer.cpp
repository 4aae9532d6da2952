#include "hsa_shim/passthrough/copy_timer.h"

#include <algorithm>
#include <memory>

namespace copysim::hsa {

CopyTimer::Pending CopyTimer::begin(const events::CopyRequest& copy) {
  const bool fills = copy.source.base == 0;
  const DeviceRun::Location to = m_run.locate(copy.destination.base);
  const DeviceRun::Location from = fills ? to : m_run.locate(copy.source.base);
  // The source's GPU makes a copy, if it has one. Only an asynchronous call names agents.
  const DeviceRun::Node& source = copy.blocks ? *from.node : m_run.node_of({copy.source.agent});
  const DeviceRun::Node& destination =
      copy.blocks ? *to.node : m_run.node_of({copy.destination.agent});

  Pending pending{.record = m_run.begin_operation({m_run.origin()},
                                                  fills ? events::Work::fill : events::Work::copy,
                                                  (source.is_gpu ? source : destination).name, {}),
                  .completion = signal_at(copy.completion)};
  events::Operation& record = pending.record;
  record.direction = events::direction_of(from.node->is_gpu, to.node->is_gpu, from.node == to.node);
  record.engine = events::Engine::unknown;
  record.bytes = copy.bytes;
  if (!fills)
    record.traffic.push_back(
        {events::Access::read, from.node->name, copy.bytes, from.place, copy.bytes});
  record.traffic.push_back(
      {events::Access::write, to.node->name, copy.bytes, to.place, copy.bytes});
  for (const Address signal : copy.dependencies) pending.dependencies.push_back(signal_at(signal));
  return pending;
}

void CopyTimer::call_began(events::ApiCall& call) {
  if (const auto* write = call.as<events::SignalWrite>()) collect(signal_at(write->signal));
}

void CopyTimer::call_ended(events::ApiCall& call) {
  const auto* copy = call.as<events::CopyRequest>();
  if (copy == nullptr || !copy->blocks || call.error || copy->bytes == Bytes{}) return;
  events::Operation record = begin(*copy).record;
  record.submitted = record.start = record.called;
  record.end = m_run.now();
  m_run.finish(record);
}

hsa_status_t CopyTimer::time(hsa_signal_t completion,
                             const std::function<hsa_status_t(hsa_signal_t)>& submit) {
  std::optional<events::LockedStream> lock(&m_run);
  const events::CopyRequest* copy =
      *lock ? m_run.caller().call->as<events::CopyRequest>() : nullptr;
  if (copy == nullptr || completion.handle == 0 || copy->bytes == Bytes{}) {
    lock.reset();
    return submit(completion);
  }

  collect(completion);
  Pending pending = begin(*copy);
  if (m_pending.contains(completion.handle) || m_real.hsa_signal_load_relaxed(completion) != 1) {
    lock.reset();
    return submit_through_relay(std::move(pending), submit);
  }

  pending.record.submitted = never;
  const events::EventId id = pending.record.id;
  m_pending[completion.handle] = std::move(pending);
  m_relayed_times.erase(completion.handle);

  // The real call can block, and another thread can collect the copy before it returns.
  lock.reset();
  const hsa_status_t status = submit(completion);
  lock.emplace(&m_run);
  if (const auto own = m_pending.find(completion.handle);
      own != m_pending.end() && own->second.record.id == id) {
    own->second.record.submitted = m_run.now();
    if (status != HSA_STATUS_SUCCESS) m_pending.erase(own);
  }
  return status;
}

hsa_status_t CopyTimer::submit_through_relay(
    Pending pending, const std::function<hsa_status_t(hsa_signal_t)>& submit) {
  auto relay = std::make_unique<Relay>(Relay{.timer = this, .pending = std::move(pending)});
  hsa_status_t status = m_real.hsa_signal_create(1, 0, nullptr, &relay->ours);
  if (status != HSA_STATUS_SUCCESS) return status;
  const hsa_signal_t ours = relay->ours;
  status = submit(ours);
  if (status != HSA_STATUS_SUCCESS) {
    m_real.hsa_signal_destroy(ours);
    return status;
  }
  relay->pending.record.submitted = m_run.now();
  return m_real.hsa_amd_signal_async_handler(ours, HSA_SIGNAL_CONDITION_LT, 1, pass_on,
                                             relay.release());
}

bool CopyTimer::pass_on(hsa_signal_value_t /*value*/, void* relay) {
  const std::unique_ptr<Relay> owned(static_cast<Relay*>(relay));
  auto& [timer, ours, pending] = *owned;
  if (const events::LockedStream lock(&timer->m_run); lock) {
    timer->m_relayed_times[pending.completion.handle] = timer->finish(pending, ours);
  }
  timer->m_real.hsa_signal_subtract_screlease(pending.completion, 1);
  timer->m_real.hsa_signal_destroy(ours);
  return false;
}

hsa_amd_profiling_async_copy_time_t CopyTimer::finish(Pending& pending, hsa_signal_t stamped) {
  events::Operation& record = pending.record;
  for (const hsa_signal_t dependency : pending.dependencies) {
    collect(dependency);
    m_run.publish(&events::Observer::signal_seen, record.unit, value_address(dependency),
                  record.causes);
  }

  hsa_amd_profiling_async_copy_time_t times{};
  m_real.hsa_amd_profiling_get_async_copy_time(stamped, &times);
  m_run.set_times(record, times.start, times.end);
  m_run.finish(record, value_address(pending.completion));
  return times;
}

void CopyTimer::collect(hsa_signal_t signal) {
  if (!m_pending.contains(signal.handle) || m_real.hsa_signal_load_scacquire(signal) > 0) {
    return;
  }
  if (auto done = m_pending.extract(signal.handle)) finish(done.mapped(), signal);
}

void CopyTimer::collect_all() {
  std::vector<hsa_signal_t> signals;
  signals.reserve(m_pending.size());
  for (const auto& [handle, pending] : m_pending) signals.push_back({handle});
  for (const hsa_signal_t signal : signals) collect(signal);
}

void CopyTimer::signal_destroyed(Address value) {
  const hsa_signal_t signal = signal_at(value);
  collect(signal);
  m_pending.erase(signal.handle);
  m_relayed_times.erase(signal.handle);
  for (auto& [handle, pending] : m_pending) {
    std::erase_if(pending.dependencies,
                  [&](hsa_signal_t each) { return each.handle == signal.handle; });
  }
}

hsa_status_t CopyTimer::times_of(hsa_signal_t signal, hsa_amd_profiling_async_copy_time_t* times) {
  if (const events::LockedStream lock(&m_run); lock && times != nullptr) {
    if (const auto found = m_relayed_times.find(signal.handle); found != m_relayed_times.end()) {
      *times = found->second;
      return HSA_STATUS_SUCCESS;
    }
  }
  return m_real.hsa_amd_profiling_get_async_copy_time(signal, times);
}

}  // namespace copysim::hsa
