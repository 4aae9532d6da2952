#include "bench/costs.h"

#include <sys/mman.h>

#include <atomic>
#include <cstring>

namespace copysim::bench {
namespace {

using transfer::check;
using transfer::Dma;

constexpr std::size_t queue_depth = 4;
constexpr std::size_t stream_chunk = 64_KiB;
/// ROCr spins for 200 us before it sleeps, so the copy that wakes it must take longer.
constexpr std::size_t waking_copy = 16_MiB;

void cpu_copy(void* destination, const void* source, std::size_t size) {
  std::memcpy(destination, source, size);
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

/// Pages that are in memory, and that no driver has seen. The heap might hand out old ones.
std::shared_ptr<std::byte> map_pages(std::size_t size) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<std::byte*>(start), [size](std::byte* pages) { munmap(pages, size); }};
}

class Costs {
 public:
  Costs(Rig& rig, std::size_t largest)
      : m_rig(rig),
        m_gpu(rig.topology.gpu(rig.options.gpu)),
        m_cpu(rig.topology.nearest_cpu(m_gpu)),
        m_pageable(Rig::allocate_pageable(m_cpu, largest)),
        m_pinned(rig.allocate(m_cpu, largest, m_gpu)),
        m_other_pinned(rig.allocate(m_cpu, largest, m_gpu)),
        m_device(rig.allocate(m_gpu, largest, m_cpu)),
        m_other_device(rig.allocate(m_gpu, largest, m_cpu)) {}

  void calls() {
    constexpr int batch = 100;
    const transfer::Signal signal;
    add(on_host("clock_read", 0), {}, [] { return host_time([] {}); });
    add(on_host("call", 0), {}, [&] {
      const auto store_many = [&] {
        for (int call = 0; call < batch; ++call) hsa_signal_store_relaxed(signal.handle(), call);
      };
      return host_time(store_many) / batch;
    });
    const hsa_amd_memory_pool_t pool = transfer::main_pool(m_gpu.agent);
    add(on_host("allocate_device", 0), {}, [&] {
      transfer::PoolMemory memory;
      return host_time([&] { memory = transfer::allocate(pool, 2_MiB, {}); });
    });
    wake_up("wake_spinning", HSA_WAIT_STATE_ACTIVE);
    wake_up("wake_sleeping", HSA_WAIT_STATE_BLOCKED);
  }

  void dma(std::size_t size) {
    const Flow up{m_pinned, m_device};
    const Flow down{m_other_device, m_other_pinned};
    add(along(up, "submit_only", size, 0), {up}, [&] {
      const Duration time = host_time([&] { m_dma[0].submit(up.dma(size)); });
      m_dma[0].wait();
      return time;
    });
    queue("dma_h2d", {up}, 1, size);
    queue("dma_d2h", {down}, 1, size);
    queue("dma_both_ways", {up, down}, 2, size);
    queue("dma_h2d_4_queued", {up}, queue_depth, size);
    queue("dma_d2h_4_queued", {down}, queue_depth, size);
  }

  void blit(std::size_t size) {
    const auto blocking_copy = [&](const char* name, const Flow& flow) {
      add(along(flow, name, size), {flow}, [&] {
        return host_time(
            [&] { check(hsa_memory_copy(flow.to.data(), flow.from.data(), size), "copy memory"); });
      });
    };
    blocking_copy("blit_h2d", {m_pinned, m_device});
    blocking_copy("blit_d2h", {m_device, m_pinned});
    blocking_copy("blit_d2d", {m_device, m_other_device});
  }

  void pinning(std::size_t size) {
    std::optional<transfer::Pin> pin;
    const auto lock = [&] { pin.emplace(std::span{m_pageable.data(), size}, m_gpu.agent); };
    const auto unlock = [&] { pin.reset(); };
    add(on_host("pin", size), {}, [&] {
      unlock();
      return host_time(lock);
    });
    add(on_host("first_pin", size), {}, [&] {
      const std::shared_ptr<std::byte> fresh = map_pages(size);
      std::optional<transfer::Pin> first;
      return host_time([&] { first.emplace(std::span{fresh.get(), size}, m_gpu.agent); });
    });
    add(on_host("unpin", size), {}, [&] {
      if (!pin) lock();
      return host_time(unlock);
    });
  }

  void cpu_copies(std::size_t size) {
    const Flow in{m_pageable, m_pinned};
    const Flow out{m_pinned, m_pageable};
    const auto time = [size](const Flow& flow) {
      return host_time([&] { cpu_copy(flow.to.data(), flow.from.data(), size); });
    };
    const auto plain = [&](const char* name, const Flow& flow) {
      add(along(flow, name, size), {flow}, [&] { return time(flow); });
    };
    plain("cpu_copy_to_pinned", in);
    plain("cpu_copy_from_pinned", out);
    add(along(in, "cpu_copy_after_dma_read", size), {in}, [&] {
      m_dma[0].run(Flow{m_pinned, m_device}.dma(size));
      return time(in);
    });
    add(along(out, "cpu_copy_after_dma_write", size), {{m_device, m_pageable}}, [&] {
      m_dma[0].run(Flow{m_device, m_pinned}.dma(size));
      return time(out);
    });
    if (size >= stream_chunk) stream(size);
    if (m_rig.topology.has_large_bar(m_gpu)) {
      plain("cpu_write_bar", {m_pageable, m_device});
      plain("cpu_read_bar", {m_device, m_pageable});
    }
  }

  /// The plainest staged download, and HCC's: fill every buffer, then empty each.
  void download_in_rounds(std::size_t size, std::size_t chunk, std::size_t count) {
    std::vector<Buffer> buffers;
    while (buffers.size() < count) buffers.push_back(m_rig.allocate(m_cpu, chunk, m_gpu));
    const auto download = [&] {
      for (std::size_t start = 0; start < size; start += count * chunk) {
        const std::size_t used = std::min(count, (size - start + chunk - 1) / chunk);
        for (std::size_t n = 0; n < used; ++n) {
          const std::size_t offset = start + n * chunk;
          m_dma[n].submit({buffers[n].data(), m_cpu.agent, m_device.data() + offset, m_gpu.agent,
                           std::min(chunk, size - offset)});
        }
        for (std::size_t n = 0; n < used; ++n) {
          const std::size_t offset = start + n * chunk;
          m_dma[n].wait();
          cpu_copy(m_pageable.data() + offset, buffers[n].data(), std::min(chunk, size - offset));
        }
      }
    };
    Measurement row = along({m_device, m_pageable}, "rounds_d2h", size);
    row.chunk_bytes = chunk;
    row.buffers = count;
    add(row, {{m_device, m_pageable}}, [&] { return host_time(download); });
  }

  [[nodiscard]] const Measurements& rows() const { return m_rows; }

 private:
  /// Work that moves no bytes.
  [[nodiscard]] Measurement on_host(const char* name, std::size_t size) const {
    return {name, m_cpu.index, m_gpu.index, size, 0};
  }

  static Measurement along(const Flow& flow, const char* name, std::size_t size,
                           std::size_t copies = 1) {
    return {name, flow.from.owner->index, flow.to.owner->index, size, copies};
  }

  void add(Measurement row, const std::vector<Flow>& flows, const std::function<Duration()>& run) {
    if (!m_rig.options.wants(row.operation)) return;
    m_rows.push_back(m_rig.measure(std::move(row), flows, run));
  }

  /// From the end of a copy to the return of the wait for it.
  void wake_up(const char* name, hsa_wait_state_t style) {
    Measurement row = on_host(name, 0);
    row.timer = Timer::device;
    add(row, {}, [&] {
      m_dma[0].submit(Flow{m_pinned, m_device}.dma(waking_copy));
      m_dma[0].wait(style);
      std::uint64_t now = 0;
      check(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &now), "read the system's timestamp");
      return m_rig.between(timestamps(m_dma[0]).end, now);
    });
  }

  /// Submits `copies` copies, going round the flows, and waits for them all.
  void queue(const char* name, const std::vector<Flow>& flows, std::size_t copies,
             std::size_t size) {
    add(along(flows.front(), name, size, copies), flows, [&] {
      return host_time([&] {
        for (std::size_t n = 0; n < copies; ++n) m_dma[n].submit(flows[n % flows.size()].dma(size));
        for (Dma& each : m_dma) each.wait();
      });
    });
  }

  /// The CPU's part of staging: the source streams by, and the buffer stays in the cache.
  void stream(std::size_t size) {
    Measurement row = along({m_pageable, m_pinned}, "cpu_stream_to_pinned", size);
    row.chunk_bytes = stream_chunk;
    row.buffers = 1;
    add(row, {}, [&] {
      return host_time([&] {
        for (std::size_t offset = 0; offset < size; offset += stream_chunk) {
          cpu_copy(m_pinned.data(), m_pageable.data() + offset,
                   std::min(stream_chunk, size - offset));
        }
      });
    });
  }

  Rig& m_rig;
  const Device& m_gpu;
  const Device& m_cpu;
  Buffer m_pageable;
  Buffer m_pinned;
  Buffer m_other_pinned;
  Buffer m_device;
  Buffer m_other_device;
  std::array<Dma, queue_depth> m_dma;
  Measurements m_rows;
};

}  // namespace

Measurements measure_costs(Rig& rig) {
  const std::vector<std::size_t> sizes = rig.options.sizes_or(1_KiB, 64_MiB, 4);
  Costs costs(rig, std::max(sizes.back(), waking_copy));
  costs.calls();
  for (const std::size_t size : sizes) {
    costs.dma(size);
    costs.blit(size);
    costs.cpu_copies(size);
    costs.pinning(size);
    if (rig.options.operations.empty() || !rig.options.wants("rounds_d2h")) continue;
    for (const std::size_t chunk : rig.options.buffer_sizes) {
      for (const std::size_t count : rig.options.buffers)
        costs.download_in_rounds(size, chunk, count);
    }
  }
  return costs.rows();
}

}  // namespace copysim::bench
