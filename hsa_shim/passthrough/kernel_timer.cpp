#include "hsa_shim/passthrough/kernel_timer.h"

#include <fmt/format.h>

namespace copysim::hsa {

void KernelTimer::add_queue(hsa_agent_t agent, hsa_queue_t* queue) {
  m_real.hsa_amd_profiling_set_profiler_enabled(queue, 1);
  m_queues[value_address(queue->doorbell_signal)] = {
      agent, queue,
      fmt::format("{}.queue{}", m_run.node_of(agent).name, m_queues_of_agent[agent.handle]++)};
}

void KernelTimer::remove_queue(const hsa_queue_t* queue) {
  collect();
  std::erase_if(m_queues, [&](const auto& entry) { return entry.second.ring == queue; });
}

void KernelTimer::call_began(events::ApiCall& call) {
  const auto* write = call.as<events::SignalWrite>();
  if (write == nullptr) return;
  // The program may be about to use a finished kernel's signal again.
  collect();
  const auto found = m_queues.find(write->signal);
  if (found == m_queues.end()) return;

  WatchedQueue& queue = found->second;
  auto* const packets = static_cast<hsa_kernel_dispatch_packet_t*>(queue.ring->base_address);
  for (; static_cast<std::int64_t>(queue.next_packet) <= write->value; ++queue.next_packet) {
    hsa_kernel_dispatch_packet_t& packet = packets[queue.next_packet % queue.ring->size];
    if ((packet.header & 0xFFU) == HSA_PACKET_TYPE_KERNEL_DISPATCH) watch(queue, packet);
  }
}

void KernelTimer::watch(WatchedQueue& queue, hsa_kernel_dispatch_packet_t& packet) {
  Dispatch dispatch{.record = m_run.begin_operation({m_run.origin(), m_run.now()},
                                                    events::Work::compute, queue.label, {}),
                    .signal_is_ours = packet.completion_signal.handle == 0};
  dispatch.record.kernel = {.name = m_run.kernel_name(packet.kernel_object)};
  if (dispatch.signal_is_ours && m_spare_signals.empty()) {
    m_real.hsa_amd_signal_create(1, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY,
                                 &packet.completion_signal);
  } else if (dispatch.signal_is_ours) {
    packet.completion_signal = m_spare_signals.back();
    m_spare_signals.pop_back();
  }
  dispatch.signal = packet.completion_signal;
  if (dispatch.signal.handle == 0) return;
  dispatch.value_before = *pointer_to<volatile hsa_signal_value_t>(value_address(dispatch.signal));
  queue.running.push_back(std::move(dispatch));
}

void KernelTimer::collect() {
  for (auto& [doorbell, queue] : m_queues) {
    for (; !queue.running.empty(); queue.running.pop_front()) {
      Dispatch& dispatch = queue.running.front();
      const auto* value = pointer_to<volatile hsa_signal_value_t>(value_address(dispatch.signal));
      if (*value >= dispatch.value_before) break;
      record(queue, dispatch);
    }
  }
}

void KernelTimer::record(const WatchedQueue& queue, Dispatch& dispatch) {
  hsa_amd_profiling_dispatch_time_t times{};
  m_real.hsa_amd_profiling_get_dispatch_time(queue.agent, dispatch.signal, &times);
  events::Operation& record = dispatch.record;
  m_run.set_times(record, times.start, times.end);
  // Nothing is known of it but how long it took.
  record.kernel->slices = {{.at_least_ns = FractionalTime{record.end - record.start}.count()}};
  if (!dispatch.signal_is_ours) return m_run.finish(record, value_address(dispatch.signal));

  m_run.finish(record);
  m_real.hsa_signal_store_relaxed(dispatch.signal, 1);
  m_spare_signals.push_back(dispatch.signal);
}

void KernelTimer::signal_destroyed(Address signal) {
  collect();
  for (auto& [doorbell, queue] : m_queues) {
    std::erase_if(queue.running,
                  [&](const Dispatch& each) { return value_address(each.signal) == signal; });
  }
}

}  // namespace copysim::hsa
