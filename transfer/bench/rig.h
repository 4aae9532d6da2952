#pragma once

#include <functional>

#include "bench/measurement.h"
#include "bench/topology.h"
#include "engine/dma.h"

namespace copysim::bench {

class WrongData : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Buffer {
  std::shared_ptr<std::byte> memory;
  const Device* owner;

  [[nodiscard]] std::byte* data() const { return memory.get(); }
};

/// Bytes that a measurement must carry from one buffer to another.
struct Flow {
  const Buffer& from;
  const Buffer& to;

  [[nodiscard]] transfer::DmaCopy dma(std::size_t size) const {
    return {to.data(), to.owner->agent, from.data(), from.owner->agent, size};
  }
};

/// When a finished copy started and ended, in ticks of HSA's system clock.
hsa_amd_profiling_async_copy_time_t timestamps(const transfer::Dma& copy);

/// Takes measurements, and checks the data that they move.
class Rig {
 public:
  Rig(const Topology& machine, const Options& chosen);

  /// `owner`'s memory, which `user` can reach too if the machine allows it.
  [[nodiscard]] Buffer allocate(const Device& owner, std::size_t size, const Device& user) const;
  /// Starts on a page, so that a size always covers the same number of them.
  [[nodiscard]] static Buffer allocate_pageable(const Device& cpu, std::size_t size);

  /// Gives each flow's source new data, calls `run` once to warm up and then for each repeat, and
  /// throws WrongData unless the data has arrived. `run` returns the time to be reported.
  Measurement measure(Measurement row, const std::vector<Flow>& flows,
                      const std::function<Duration()>& run);

  /// Negative if `end` is the earlier.
  [[nodiscard]] Duration between(std::uint64_t start, std::uint64_t end) const;

  const Topology& topology;
  const Options& options;

 private:
  [[nodiscard]] const std::byte* expected(std::size_t serial, std::size_t offset) const;
  void fill(const Buffer& buffer, std::size_t size, std::size_t serial);
  void verify(const Buffer& buffer, const Measurement& row, std::size_t serial);

  std::uint64_t m_ticks_per_second = 0;
  Buffer m_pattern;
  Buffer m_read_back;
  transfer::Dma m_dma;
  std::size_t m_serial = 0;
};

}  // namespace copysim::bench
