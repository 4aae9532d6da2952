#include "bench/rig.h"

#include <fmt/core.h>

#include <cstring>
#include <random>

namespace copysim::bench {
namespace {

using transfer::check;

// Each piece of each flow is cut from another place in one random pattern, so neither stale nor
// misplaced bytes pass for the right ones.
constexpr std::size_t piece_size = 4_MiB;
constexpr std::size_t largest_cache = 32_MiB;
constexpr std::size_t places = 4093;
constexpr std::size_t place_step = 64;
constexpr std::size_t pattern_size = piece_size + places * place_step;

}  // namespace

hsa_amd_profiling_async_copy_time_t timestamps(const transfer::Dma& copy) {
  hsa_amd_profiling_async_copy_time_t times{};
  check(hsa_amd_profiling_get_async_copy_time(copy.signal(), &times), "read a copy's timestamps");
  return times;
}

Rig::Rig(const Topology& machine, const Options& chosen) : topology(machine), options(chosen) {
  check(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &m_ticks_per_second),
        "read the timestamp frequency");
  const Device& gpu = topology.gpu(options.gpu);
  m_pattern = allocate(topology.nearest_cpu(gpu), pattern_size, gpu);
  m_read_back = allocate(topology.nearest_cpu(gpu), piece_size, gpu);
  std::generate_n(reinterpret_cast<std::uint64_t*>(m_pattern.data()),
                  pattern_size / sizeof(std::uint64_t), std::mt19937_64{});
}

Buffer Rig::allocate(const Device& owner, std::size_t size, const Device& user) const {
  const hsa_amd_memory_pool_t pool = transfer::main_pool(owner.agent);
  std::vector<hsa_agent_t> users = owner.is_gpu ? std::vector{owner.agent} : transfer::all_gpus();
  if (owner.is_gpu && &user != &owner && transfer::may_access(user.agent, pool)) {
    users.push_back(user.agent);
  }
  try {
    return {transfer::allocate(pool, size, users), &owner};
  } catch (const transfer::HsaError& error) {
    throw std::runtime_error(fmt::format("{} bytes on device {} (--max-size lowers this): {}", size,
                                         owner.index, error.what()));
  }
}

Buffer Rig::allocate_pageable(const Device& cpu, std::size_t size) {
  constexpr std::align_val_t page{4_KiB};
  const auto release = [](std::byte* memory) { operator delete(memory, page); };
  return {{static_cast<std::byte*>(operator new(size, page)), release}, &cpu};
}

Measurement Rig::measure(Measurement row, const std::vector<Flow>& flows,
                         const std::function<Duration()>& run) {
  std::size_t serial = m_serial;
  for (const Flow& flow : flows) fill(flow.from, row.bytes, m_serial++);
  // Timestamps slow the engine down, so only what is timed by them has them.
  check(hsa_amd_profiling_async_copy_enable(row.timer == Timer::device), "set profiling");
  run();
  std::vector<Duration> runs(options.repeats);
  std::ranges::generate(runs, run);
  if (options.checks_data) {
    for (const Flow& flow : flows) verify(flow.to, row, serial++);
  }
  row.times = Times::of(std::move(runs));
  return row;
}

Duration Rig::between(std::uint64_t start, std::uint64_t end) const {
  const auto ticks = static_cast<double>(static_cast<std::int64_t>(end - start));
  return std::chrono::duration<double>{ticks / static_cast<double>(m_ticks_per_second)};
}

const std::byte* Rig::expected(std::size_t serial, std::size_t offset) const {
  return m_pattern.data() + (serial + offset / piece_size) % places * place_step;
}

void Rig::fill(const Buffer& buffer, std::size_t size, std::size_t serial) {
  // Unchecked data matters only for what it leaves in the caches.
  const bool is_all_needed = options.checks_data || size <= largest_cache;
  const std::size_t first = is_all_needed ? 0 : size - piece_size;
  for (std::size_t offset = first; offset < size; offset += piece_size) {
    const std::size_t length = std::min(piece_size, size - offset);
    if (buffer.owner->is_gpu) {
      m_dma.run({buffer.data() + offset, buffer.owner->agent, expected(serial, offset),
                 m_pattern.owner->agent, length});
    } else {
      std::memcpy(buffer.data() + offset, expected(serial, offset), length);
    }
  }
}

void Rig::verify(const Buffer& buffer, const Measurement& row, std::size_t serial) {
  for (std::size_t offset = 0; offset < row.bytes; offset += piece_size) {
    const std::size_t length = std::min(piece_size, row.bytes - offset);
    const std::byte* actual = buffer.data() + offset;
    if (buffer.owner->is_gpu) {
      m_dma.run(
          {m_read_back.data(), m_read_back.owner->agent, actual, buffer.owner->agent, length});
      actual = m_read_back.data();
    }
    const std::byte* wanted = expected(serial, offset);
    if (std::memcmp(actual, wanted, length) == 0) continue;
    const std::byte* wrong = std::mismatch(actual, actual + length, wanted).first;
    throw WrongData(fmt::format("{} of {} bytes to device {} gave wrong data at byte {}",
                                row.operation, row.bytes, buffer.owner->index,
                                offset + (wrong - actual)));
  }
}

}  // namespace copysim::bench
