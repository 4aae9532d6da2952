#include "hsa_shim/runtime/copy_engines.h"

#include <algorithm>

namespace copysim::hsa {
namespace {

constexpr std::uint32_t upload_engine = 0;
constexpr std::uint32_t download_engine = 1;

}  // namespace

SdmaQueue& CopyEngines::sdma(std::uint32_t engine) {
  return m_sdma.try_emplace(engine, m_session, m_gpu, engine).first->second;
}

BlitQueue& CopyEngines::blit(std::optional<BlitQueue>& queue) {
  return queue ? *queue : queue.emplace(m_session, m_signals, m_gpu);
}

bool CopyEngines::uses_xgmi_engines(const Ends& ends) const {
  const model::Platform& platform = m_session.platform();
  return platform.machine.sdma.xgmi_engines != 0 &&
         platform.topology.same_hive(ends.source.node, ends.destination.node);
}

std::uint32_t CopyEngines::xgmi_engine_for(NodeId peer) {
  if (std::ranges::count(m_xgmi_peers, peer) == 0) m_xgmi_peers.push_back(peer);
  const auto rank = std::ranges::find(m_xgmi_peers, peer) - m_xgmi_peers.begin();
  const machine::Sdma& engines = m_session.platform().machine.sdma;
  return engines.engines + static_cast<std::uint32_t>(rank) % engines.xgmi_engines;
}

bool CopyEngines::suits(std::uint32_t engine, const Ends& ends) const {
  const machine::Machine& machine = m_session.platform().machine;
  if (uses_xgmi_engines(ends)) return engine >= machine.sdma.engines;
  // On gfx90a, ROCr keeps the first engine for uploads.
  return machine.gpu.target != machine::Target::gfx90a || engine != upload_engine ||
         ends.is_upload() || ends.is_within_gpu();
}

void CopyEngines::submit(std::uint32_t engine, const LinearCopy& copy, const Ordering& ordering) {
  if (m_options.sdma) {
    sdma(engine).copy(copy, ordering);
    return;
  }
  m_replaced_by_blit |= 1U << engine;
  blit(engine == upload_engine ? m_upload_blit : m_utility_blit).copy(copy, ordering);
}

void CopyEngines::copy(const Ends& ends, const LinearCopy& copy, const Ordering& ordering) {
  if ((ends.is_within_gpu() && copy.size >= m_options.forced_sdma_size) ||
      (ends.is_peer() && !m_options.peer_sdma)) {
    blit(m_utility_blit).copy(copy, ordering);
  } else if (uses_xgmi_engines(ends)) {
    submit(xgmi_engine_for(ends.destination.node), copy, ordering);
  } else {
    submit(ends.is_upload() ? upload_engine : download_engine, copy, ordering);
  }
}

void CopyEngines::copy_on_engine(std::uint32_t engine, bool force_sdma, const Ends& ends,
                                 const LinearCopy& copy, const Ordering& ordering) {
  const machine::Sdma& engines = m_session.platform().machine.sdma;
  require(engine < engines.engines + engines.xgmi_engines);
  const bool sdma_allowed = m_options.sdma && (m_options.peer_sdma || !ends.is_peer());
  require(!sdma_allowed || suits(engine, ends));
  if (sdma_allowed && (force_sdma || !ends.is_within_gpu())) {
    sdma(engine).copy(copy, ordering);
  } else {
    blit(m_utility_blit).copy(copy, ordering);
  }
}

void CopyEngines::copy_rectangle(bool is_upload, std::span<const model::sdma::RectangleCopy> tiles,
                                 const Ordering& ordering) {
  sdma(is_upload ? upload_engine : download_engine).copy(tiles, ordering);
}

std::uint32_t CopyEngines::free_engines(const Ends& ends) const {
  const machine::Sdma& engines = m_session.platform().machine.sdma;
  std::uint32_t mask = 0;
  for (std::uint32_t engine = 0; engine < engines.engines + engines.xgmi_engines; ++engine) {
    const auto queue = m_sdma.find(engine);
    if (suits(engine, ends) && (queue == m_sdma.end() || queue->second.is_idle())) {
      mask |= 1U << engine;
    }
  }
  return mask & ~m_replaced_by_blit;
}

void CopyEngines::copy_and_wait(const LinearCopy& copy) {
  const Ordering ordering{.completion = m_signals.make(1, Signals::Wakes::pollers_only)};
  blit(m_utility_blit).copy(copy, ordering);
  m_signals.await_completion(ordering.completion);
}

void CopyEngines::fill_and_wait(Address destination, std::uint32_t value, std::uint64_t count) {
  const Ordering ordering{.completion = m_signals.make(1, Signals::Wakes::pollers_only)};
  blit(m_utility_blit).fill(destination, value, count, ordering);
  m_signals.await_completion(ordering.completion);
}

}  // namespace copysim::hsa
