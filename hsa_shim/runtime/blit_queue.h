#pragma once

#include "hsa_shim/runtime/executable.h"
#include "hsa_shim/runtime/ordering.h"
#include "hsa_shim/runtime/queue.h"
#include "model/amd/aql_packets.h"

namespace copysim::hsa {

/// Copies and fills by dispatching the runtime's own kernels, on an AQL queue of its own.
class BlitQueue {
 public:
  BlitQueue(preload::Session& session, Signals& signals, NodeId gpu);

  void copy(const LinearCopy& copy, const Ordering& ordering);
  void fill(Address destination, std::uint32_t value, std::uint64_t count,
            const Ordering& ordering);

 private:
  using Arguments = std::array<std::uint64_t, 8>;

  void dispatch(std::string_view kernel, std::uint32_t items, const Arguments& arguments,
                const Ordering& ordering);
  void push(const auto& packet);
  [[nodiscard]] std::uint32_t items_for(std::uint32_t waves_per_compute_unit) const;

  preload::Session& m_session;
  NodeId m_gpu;
  Queue m_queue;
  OwnedMemory m_arguments;  ///< One set for each slot of the queue.
  Executable m_kernels;
};

}  // namespace copysim::hsa
