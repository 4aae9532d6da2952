#pragma once

#include <span>
#include <vector>

#include "hsa_shim/runtime/ordering.h"
#include "hsa_shim/runtime/system.h"
#include "model/amd/sdma_packets.h"

namespace copysim::hsa {

/// The host's end of one SDMA engine's ring. It writes the packets that ROCr writes.
class SdmaQueue {
 public:
  SdmaQueue(preload::Session& session, NodeId gpu, std::uint32_t engine);

  void copy(const LinearCopy& copy, const Ordering& ordering);
  void copy(std::span<const model::sdma::RectangleCopy> tiles, const Ordering& ordering);
  [[nodiscard]] bool is_idle() const { return read_pointer() == m_write; }

 private:
  using Words = std::vector<model::sdma::Word>;

  static Words preamble(const Ordering& ordering);
  void submit(Words words, const Ordering& ordering);
  [[nodiscard]] std::uint64_t read_pointer() const;

  preload::Session& m_session;
  NodeId m_gpu;
  std::uint32_t m_engine;
  OwnedMemory m_memory;  ///< The ring, then the read pointer.
  std::uint64_t m_write = 0;
};

}  // namespace copysim::hsa
