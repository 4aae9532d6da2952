#pragma once

#include "engine/dma.h"

namespace copysim::transfer {

/// Pinned buffers that the chunks of a copy take in turn. For one thread at a time.
class StagingRing {
 public:
  StagingRing(hsa_agent_t cpu, const EngineSettings& settings);

  void upload(std::byte* device, hsa_agent_t gpu, std::span<const std::byte> host);
  void download(std::span<std::byte> host, const std::byte* device, hsa_agent_t gpu);
  void relay(const DmaCopy& between_gpus);

 private:
  struct Split {
    std::size_t size;
    std::size_t chunk_size;

    [[nodiscard]] std::size_t chunks() const;
  };

  struct Chunk {
    std::byte* buffer;
    std::size_t offset;
    std::size_t size;
  };

  [[nodiscard]] Split split_for_relay(std::size_t size) const;
  [[nodiscard]] Chunk chunk(std::size_t index, const Split& split) const;
  Dma& filling(std::size_t index) { return m_filling[index % m_filling.size()]; }
  Dma& emptying(std::size_t index) { return m_emptying[index % m_emptying.size()]; }

  hsa_agent_t m_cpu;
  std::size_t m_buffer_size;
  std::vector<PoolMemory> m_buffers;
  /// Two for each buffer, so that its next use can be queued while this one runs.
  std::vector<Dma> m_filling;
  std::vector<Dma> m_emptying;
};

}  // namespace copysim::transfer
