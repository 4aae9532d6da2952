#pragma once

#include "engine/hsa_objects.h"

namespace copysim::transfer {

/// The runtime picks an engine by the agents, not by the addresses.
struct DmaCopy {
  void* destination;
  hsa_agent_t destination_agent;
  const void* source;
  hsa_agent_t source_agent;
  std::size_t size;
};

/// One asynchronous copy at a time. It knows whether one is in flight, so it never waits for a
/// copy that was refused, and never goes away before one that was accepted.
class Dma {
 public:
  Dma() = default;
  ~Dma() { wait(); }
  Dma(const Dma&) = delete;
  Dma& operator=(const Dma&) = delete;

  /// The copy starts once `after`, if given, is 0.
  void submit(const DmaCopy& copy, std::optional<hsa_signal_t> after = std::nullopt) {
    wait();
    hsa_signal_store_relaxed(signal(), 1);
    check(hsa_amd_memory_async_copy(copy.destination, copy.destination_agent, copy.source,
                                    copy.source_agent, copy.size, after ? 1 : 0,
                                    after ? &*after : nullptr, signal()),
          "submit a copy");
    m_in_flight = true;
  }

  void wait(hsa_wait_state_t style = HSA_WAIT_STATE_ACTIVE) {
    // HSA lets a wait return early.
    while (m_in_flight) {
      m_in_flight =
          hsa_signal_wait_scacquire(signal(), HSA_SIGNAL_CONDITION_LT, 1, UINT64_MAX, style) >= 1;
    }
  }

  void run(const DmaCopy& copy) {
    submit(copy);
    wait();
  }

  [[nodiscard]] hsa_signal_t signal() const { return m_signal.handle(); }

 private:
  Signal m_signal;
  bool m_in_flight = false;
};

}  // namespace copysim::transfer
