#include "hsa_shim/runtime/copy_engines.h"

#include <algorithm>

namespace copysim::hsa {
namespace {

using model::EngineChoice;

constexpr Bytes sdma_ring_size = 1_MiB;

}  // namespace

model::SdmaWriter& CopyEngines::sdma(std::uint32_t engine) {
  if (const auto known = m_sdma.find(engine); known != m_sdma.end()) return known->second;
  model::Platform& platform = m_session.platform();
  const Address ring = m_rings.emplace_back(platform.memory, sdma_ring_size + page_size).address();
  const auto await_room = [this](const std::function<bool()>& has_room) {
    m_session.scheduler().wait(
        {.is_over = has_room, .describe = [] { return "room in an SDMA ring"; }});
  };
  return m_sdma.try_emplace(engine, platform, m_gpu, engine, ring, sdma_ring_size, await_room)
      .first->second;
}

BlitQueue& CopyEngines::blit(std::optional<BlitQueue>& queue) {
  return queue ? *queue : queue.emplace(m_session, m_signals, m_gpu);
}

void CopyEngines::submit_to_sdma(std::uint32_t engine, const CopySignals& signals,
                                 auto add_payload) {
  model::SdmaWriter& writer = sdma(engine);
  const std::vector<Address> dependencies = signals.dependency_addresses();
  model::SdmaWriter::Packets packets(
      {dependencies, signals.completion->handle().handle, signals.timed});
  add_payload(packets);
  const std::span<const std::byte> bytes = packets.finish();
  require(writer.can_hold(Bytes{bytes.size()}), HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  m_session.scheduler().spend(m_session.platform().machine.host.submit);
  writer.submit(bytes, m_session.origin());
}

void CopyEngines::copy_by_sdma(std::uint32_t engine, const LinearCopy& copy,
                               const CopySignals& signals) {
  require(sdma(engine).can_copy(copy.size), HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  submit_to_sdma(engine, signals, [&](model::SdmaWriter::Packets& packets) {
    packets.add_copy(copy.destination, copy.source, copy.size);
  });
}

Address CopyEngines::follower_signal() {
  constexpr std::int64_t start = model::SdmaWriter::Signals::follower_start;
  if (m_follower_signals.empty() || m_follower_signals.front()->value() != 0) {
    m_follower_signals.push_back(m_signals.make(start, Signals::Wakes::pollers_only));
  } else {
    m_follower_signals.push_back(m_follower_signals.front());
    m_follower_signals.pop_front();
    m_follower_signals.back()->layout->value = start;
  }
  return m_follower_signals.back()->handle().handle;
}

void CopyEngines::copy_as_gang(std::span<const EngineChoice::Share> shares, const LinearCopy& copy,
                               const CopySignals& signals) {
  for (const EngineChoice::Share& share : shares) {
    require(sdma(share.engine).can_copy(share.size), HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  }
  const std::vector<Address> dependencies = signals.dependency_addresses();
  std::vector<Address> followers(shares.size() - 1);
  std::ranges::generate(followers, [this] { return follower_signal(); });
  m_session.scheduler().spend(m_session.platform().machine.host.submit);
  model::submit_gang(
      shares, copy.destination, copy.source,
      {dependencies, signals.completion->handle().handle, signals.timed, followers},
      [this](std::uint32_t engine) -> model::SdmaWriter& { return sdma(engine); },
      m_session.origin());
}

void CopyEngines::submit(std::uint32_t engine, const LinearCopy& copy, const CopySignals& signals) {
  if (m_options.sdma) {
    copy_by_sdma(engine, copy, signals);
    return;
  }
  m_replaced_by_blit |= 1U << engine;
  blit(engine == EngineChoice::upload_engine ? m_upload_blit : m_utility_blit).copy(copy, signals);
}

void CopyEngines::copy(const CopyAgents& ends, const LinearCopy& copy, const CopySignals& signals) {
  if ((ends.is_within_gpu() && copy.size >= m_options.forced_sdma_size) ||
      (ends.is_peer() && !m_options.peer_sdma)) {
    return blit(m_utility_blit).copy(copy, signals);
  }
  const bool may_gang =
      m_options.sdma && m_options.gangs && m_session.platform().rocm.gangs_engines();
  if (const auto shares = m_choice.gang_for(ends.source.node, ends.destination.node, copy.size);
      may_gang && !shares.empty()) {
    copy_as_gang(shares, copy, signals);
  } else {
    submit(m_choice.engine_for(ends.source.node, ends.destination.node), copy, signals);
  }
}

void CopyEngines::copy_on_engine(std::uint32_t engine, bool force_sdma, const CopyAgents& ends,
                                 const LinearCopy& copy, const CopySignals& signals) {
  const machine::Sdma& engines = m_session.platform().machine.sdma;
  require(engine < engines.engines + engines.xgmi_engines);
  const bool sdma_allowed = m_options.sdma && (m_options.peer_sdma || !ends.is_peer());
  require(!sdma_allowed || m_choice.allows(engine, ends.source.node, ends.destination.node));
  if (sdma_allowed && (force_sdma || !ends.is_within_gpu())) {
    copy_by_sdma(engine, copy, signals);
  } else {
    blit(m_utility_blit).copy(copy, signals);
  }
}

void CopyEngines::copy_rectangle(bool is_upload, std::span<const model::sdma::RectangleCopy> tiles,
                                 const CopySignals& signals) {
  submit_to_sdma(is_upload ? EngineChoice::upload_engine : EngineChoice::download_engine, signals,
                 [&](model::SdmaWriter::Packets& packets) {
                   for (const model::sdma::RectangleCopy& tile : tiles) packets.add(tile);
                 });
}

std::uint32_t CopyEngines::free_engines(const CopyAgents& ends) const {
  const machine::Sdma& engines = m_session.platform().machine.sdma;
  std::uint32_t mask = 0;
  for (std::uint32_t engine = 0; engine < engines.engines + engines.xgmi_engines; ++engine) {
    const auto queue = m_sdma.find(engine);
    if (m_choice.allows(engine, ends.source.node, ends.destination.node) &&
        (queue == m_sdma.end() || queue->second.is_idle())) {
      mask |= 1U << engine;
    }
  }
  return mask & ~m_replaced_by_blit;
}

void CopyEngines::copy_and_wait(const LinearCopy& copy) {
  const CopySignals signals{.completion = m_signals.make(1, Signals::Wakes::pollers_only)};
  blit(m_utility_blit).copy(copy, signals);
  m_signals.await_completion(signals.completion);
}

void CopyEngines::fill_and_wait(Address destination, std::uint32_t value, std::uint64_t count) {
  const CopySignals signals{.completion = m_signals.make(1, Signals::Wakes::pollers_only)};
  blit(m_utility_blit).fill(destination, value, count, signals);
  m_signals.await_completion(signals.completion);
}

}  // namespace copysim::hsa
