#pragma once

#include "hsa_shim/runtime/copy_signals.h"
#include "hsa_shim/runtime/executable.h"
#include "hsa_shim/runtime/queue.h"
#include "model/amd/submit/aql_writer.h"

namespace copysim::hsa {

/// Copies and fills by dispatching the runtime's own kernels, on an AQL queue of its own.
class BlitQueue {
 public:
  BlitQueue(session::Session& session, Signals& signals, NodeId gpu);

  void copy(const LinearCopy& copy, const CopySignals& signals);
  void fill(Address destination, std::uint32_t value, std::uint64_t count,
            const CopySignals& signals);

 private:
  using Arguments = std::array<std::uint64_t, 8>;

  void dispatch(std::string_view kernel, std::uint32_t items, const Arguments& arguments,
                const CopySignals& signals);

  [[nodiscard]] std::uint32_t items_for(std::uint32_t waves_per_compute_unit) const;

  session::Session& m_session;
  NodeId m_gpu;
  Queue m_queue;
  model::AqlWriter m_writer{*reinterpret_cast<model::aql::QueueDescriptor*>(&m_queue.descriptor())};
  OwnedMemory m_arguments;  ///< One set for each slot of the queue.
  Executable m_kernels;
};

}  // namespace copysim::hsa
