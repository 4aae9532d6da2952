#include "engine/staging_ring.h"

#include <cmath>
#include <cstring>

namespace copysim::transfer {
namespace {

/// ROCr gives a copy within one agent to a blit kernel from this size up.
constexpr std::size_t blit_size = std::size_t{1} << 20;

/// However a copy ends, the caller's memory and the buffers are out of use by then.
struct Drain {
  std::span<Dma> copies;

  ~Drain() {
    for (Dma& copy : copies) copy.wait();
  }
};

std::size_t divide_up(std::size_t count, std::size_t unit) {
  return count / unit + (count % unit != 0 ? 1 : 0);
}

}  // namespace

std::size_t StagingRing::Split::chunks() const { return divide_up(size, chunk_size); }

StagingRing::StagingRing(hsa_agent_t cpu, const EngineSettings& settings)
    : m_cpu(cpu),
      m_buffer_size(settings.buffer_size),
      m_filling(2 * settings.buffers),
      m_emptying(2 * settings.buffers) {
  const hsa_amd_memory_pool_t pool = main_pool(cpu);
  const std::vector<hsa_agent_t> gpus = all_gpus();
  while (m_buffers.size() < settings.buffers) {
    m_buffers.push_back(allocate(pool, m_buffer_size, gpus));
  }
}

StagingRing::Chunk StagingRing::chunk(std::size_t index, const Split& split) const {
  const std::size_t offset = index * split.chunk_size;
  return {m_buffers[index % m_buffers.size()].get(), offset,
          std::min(split.chunk_size, split.size - offset)};
}

// One GPU idles during the first chunk and the other during the last, and each chunk has a fixed
// cost. The sum of the two losses is least when the number of chunks grows as the size's root.
StagingRing::Split StagingRing::split_for_relay(std::size_t size) const {
  constexpr std::size_t page = 4096;
  constexpr double bytes_worth_one_submission = 256 << 10;
  const auto chunks = static_cast<std::size_t>(std::sqrt(size / bytes_worth_one_submission));
  if (m_buffers.size() == 1 || chunks < 2) return {size, m_buffer_size};
  return {size, std::min(m_buffer_size, divide_up(size, chunks * page) * page)};
}

void StagingRing::upload(std::byte* device, hsa_agent_t gpu, std::span<const std::byte> host) {
  const Drain drain{m_emptying};
  const Split split{host.size(), m_buffer_size};
  const std::size_t lap = m_buffers.size();
  for (std::size_t index = 0; index < split.chunks(); ++index) {
    const auto [buffer, offset, size] = chunk(index, split);
    if (index >= lap) emptying(index - lap).wait();
    std::memcpy(buffer, &host[offset], size);
    // A short tail would wait behind the chunk before it. With the GPU named as both agents, ROCr
    // gives it to the other DMA engine.
    const bool is_short_tail = lap > 1 && index > 0 && size < std::min(m_buffer_size, blit_size);
    emptying(index).submit({device + offset, gpu, buffer, is_short_tail ? gpu : m_cpu, size});
  }
}

void StagingRing::download(std::span<std::byte> host, const std::byte* device, hsa_agent_t gpu) {
  const Drain drain{m_filling};
  const Split split{host.size(), m_buffer_size};
  const std::size_t chunks = split.chunks();
  std::size_t requested = 0;
  for (std::size_t index = 0; index < chunks; ++index) {
    // A buffer is refilled as soon as it is empty, while the CPU empties the others.
    for (; requested < std::min(chunks, index + m_buffers.size()); ++requested) {
      const auto [buffer, offset, size] = chunk(requested, split);
      filling(requested).submit({buffer, m_cpu, device + offset, gpu, size});
    }
    const auto [buffer, offset, size] = chunk(index, split);
    filling(index).wait();
    std::memcpy(&host[offset], buffer, size);
  }
}

// The GPUs hand each buffer to and fro by signals. The host only keeps their queues a lap ahead.
void StagingRing::relay(const DmaCopy& between_gpus) {
  const Drain drain_filling{m_filling};
  const Drain drain_emptying{m_emptying};
  const auto& [destination, destination_gpu, source, source_gpu, whole_size] = between_gpus;
  const Split split = split_for_relay(whole_size);
  const std::size_t lap = m_buffers.size();
  for (std::size_t index = 0; index < split.chunks(); ++index) {
    const auto [buffer, offset, size] = chunk(index, split);
    // That was the last copy to depend on the signals that this chunk sets again.
    if (index >= 2 * lap) filling(index - lap).wait();
    filling(index).submit(
        {buffer, m_cpu, static_cast<const std::byte*>(source) + offset, source_gpu, size},
        index >= lap ? std::optional{emptying(index - lap).signal()} : std::nullopt);
    emptying(index).submit(
        {static_cast<std::byte*>(destination) + offset, destination_gpu, buffer, m_cpu, size},
        filling(index).signal());
  }
}

}  // namespace copysim::transfer
