#include "hsa_shim/passthrough/copy_timer.h"

#include <algorithm>
#include <memory>

#include "hsa_shim/api/recording.h"

namespace copysim::hsa {

using front::value_address;

CopyTimer::Pending CopyTimer::begin(const Copy& copy, hsa_signal_t completion) {
  const traces::Origin origin = traces::Recorder::origin();
  const DeviceTrace::Location to = m_trace.locate(copy.destination);
  const DeviceTrace::Location from = copy.source != nullptr ? m_trace.locate(copy.source) : to;
  const DeviceTrace::Node& blocking_copier = from.node->is_gpu ? *from.node : *to.node;

  traces::Operation record{
      .id = m_trace.recorder().next_event(),
      .work = copy.source != nullptr ? traces::Work::copy : traces::Work::fill,
      .unit = (copy.copier.handle != 0 ? m_trace.node_of(copy.copier) : blocking_copier).name,
      .direction = traces::direction_of(from.node->is_gpu, to.node->is_gpu, from.node == to.node),
      .engine = traces::Engine::unknown,
      .bytes = copy.size,
      .call = origin.call,
      .thread = origin.thread,
      .called = origin.called};
  if (copy.source != nullptr) {
    record.traffic.push_back(
        {traces::Access::read, from.node->name, copy.size, from.place, copy.size});
  }
  record.traffic.push_back({traces::Access::write, to.node->name, copy.size, to.place, copy.size});
  return {std::move(record), {copy.dependencies.begin(), copy.dependencies.end()}, completion};
}

hsa_status_t CopyTimer::time_blocking(const Copy& copy, const std::function<hsa_status_t()>& call) {
  const hsa_status_t status = call();
  const std::unique_lock lock(m_trace, std::try_to_lock);
  if (lock && status == HSA_STATUS_SUCCESS && copy.size > Bytes{}) {
    traces::Operation record = begin(copy, {}).record;
    record.submitted = record.start = record.called;
    record.end = m_trace.now();
    m_trace.recorder().write(record);
  }
  return status;
}

hsa_status_t CopyTimer::time(const Copy& copy, hsa_signal_t completion,
                             const std::function<hsa_status_t(hsa_signal_t)>& submit) {
  std::unique_lock lock(m_trace, std::try_to_lock);
  if (!lock || completion.handle == 0 || copy.size == Bytes{}) {
    lock = {};
    return submit(completion);
  }
  collect(completion);
  Pending pending = begin(copy, completion);
  if (m_pending.contains(completion.handle) || m_real.hsa_signal_load_relaxed(completion) != 1) {
    lock.unlock();
    return submit_through_relay(std::move(pending), submit);
  }
  pending.record.submitted = never;
  const traces::EventId id = pending.record.id;
  m_pending[completion.handle] = std::move(pending);
  m_relayed_times.erase(completion.handle);

  // The real call can block, and another thread can collect the copy before it returns.
  lock.unlock();
  const hsa_status_t status = submit(completion);
  lock = std::unique_lock(m_trace, std::try_to_lock);
  if (const auto own = m_pending.find(completion.handle);
      own != m_pending.end() && own->second.record.id == id) {
    own->second.record.submitted = m_trace.now();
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
  relay->pending.record.submitted = m_trace.now();
  return m_real.hsa_amd_signal_async_handler(ours, HSA_SIGNAL_CONDITION_LT, 1, pass_on,
                                             relay.release());
}

bool CopyTimer::pass_on(hsa_signal_value_t /*value*/, void* relay) {
  const std::unique_ptr<Relay> owned(static_cast<Relay*>(relay));
  auto& [timer, ours, pending] = *owned;
  if (const std::unique_lock lock(timer->m_trace, std::try_to_lock); lock) {
    timer->m_relayed_times[pending.completion.handle] = timer->finish(pending, ours);
  }
  timer->m_real.hsa_signal_subtract_screlease(pending.completion, 1);
  timer->m_real.hsa_signal_destroy(ours);
  return false;
}

hsa_amd_profiling_async_copy_time_t CopyTimer::finish(Pending& pending, hsa_signal_t stamped) {
  traces::Recorder& recorder = m_trace.recorder();
  traces::Operation& record = pending.record;
  for (const hsa_signal_t dependency : pending.dependencies) {
    collect(dependency);
    recorder.add_signal_causes(value_address(dependency), record.causes);
  }

  hsa_amd_profiling_async_copy_time_t times{};
  m_real.hsa_amd_profiling_get_async_copy_time(stamped, &times);
  // The GPU's clock is only mapped onto the host's, so it can seem to run ahead of the call.
  const Time length = m_trace.time_of_tick(times.end) - m_trace.time_of_tick(times.start);
  record.start = std::max(m_trace.time_of_tick(times.start), record.called);
  record.end = record.start + std::max(length, Time::zero());
  record.submitted = std::min(record.submitted, record.start);

  const Address signal = value_address(pending.completion);
  record.signal = recorder.signal_id(signal);
  recorder.signal_updated(signal, record.id, record.unit.data());
  recorder.write(record);
  return times;
}

void CopyTimer::collect(hsa_signal_t signal) {
  const std::unique_lock lock(m_trace, std::try_to_lock);
  if (!lock || !m_pending.contains(signal.handle) || m_real.hsa_signal_load_scacquire(signal) > 0) {
    return;
  }
  if (auto done = m_pending.extract(signal.handle)) finish(done.mapped(), signal);
}

void CopyTimer::collect_all() {
  const std::unique_lock lock(m_trace, std::try_to_lock);
  if (!lock) return;
  std::vector<hsa_signal_t> signals;
  signals.reserve(m_pending.size());
  for (const auto& [handle, pending] : m_pending) signals.push_back({handle});
  for (const hsa_signal_t signal : signals) collect(signal);
}

void CopyTimer::forget(hsa_signal_t signal) {
  const std::unique_lock lock(m_trace, std::try_to_lock);
  if (!lock) return;
  m_pending.erase(signal.handle);
  m_relayed_times.erase(signal.handle);
  for (auto& [handle, pending] : m_pending) {
    std::erase_if(pending.dependencies,
                  [&](hsa_signal_t each) { return each.handle == signal.handle; });
  }
}

hsa_status_t CopyTimer::times_of(hsa_signal_t signal, hsa_amd_profiling_async_copy_time_t* times) {
  if (const std::unique_lock lock(m_trace, std::try_to_lock); lock && times != nullptr) {
    if (const auto found = m_relayed_times.find(signal.handle); found != m_relayed_times.end()) {
      *times = found->second;
      return HSA_STATUS_SUCCESS;
    }
  }
  return m_real.hsa_amd_profiling_get_async_copy_time(signal, times);
}

}  // namespace copysim::hsa
