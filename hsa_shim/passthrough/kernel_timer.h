#pragma once

#include <deque>
#include <map>

#include "hsa_shim/passthrough/device_run.h"

namespace copysim::hsa {

/// Records kernels on real devices, from ROCr's profiling timestamps. It reads each dispatch packet
/// just before its doorbell, and lends a completion signal to one that has none. All of it needs
/// the lock.
class KernelTimer final : public events::Observer {
 public:
  KernelTimer(const Table& real, DeviceRun& run) : m_real(real), m_run(run) {}

  void add_queue(hsa_agent_t agent, hsa_queue_t* queue);
  void remove_queue(const hsa_queue_t* queue);
  /// Records the kernels that have finished.
  void collect();

  void call_began(events::ApiCall& call) override;
  void wait_ended(const events::SignalWait& /*wait*/) override { collect(); }
  void signal_destroyed(Address signal) override;

 private:
  struct Dispatch {
    events::Operation record;
    hsa_signal_t signal{};
    hsa_signal_value_t value_before = 0;
    bool signal_is_ours = false;
  };

  struct WatchedQueue {
    hsa_agent_t agent{};
    hsa_queue_t* ring = nullptr;
    std::string label;
    std::uint64_t next_packet = 0;
    std::deque<Dispatch> running;
  };

  void watch(WatchedQueue& queue, hsa_kernel_dispatch_packet_t& packet);
  void record(const WatchedQueue& queue, Dispatch& dispatch);

  const Table& m_real;
  DeviceRun& m_run;
  std::map<Address, WatchedQueue> m_queues;  ///< By their doorbells.
  std::map<std::uint64_t, std::uint64_t> m_queues_of_agent;
  std::vector<hsa_signal_t> m_spare_signals;
};

}  // namespace copysim::hsa
