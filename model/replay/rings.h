#pragma once

#include <span>

#include "model/platform.h"
#include "model/replay/memory.h"

namespace copysim::replay {

/// A recorded operation, in the terms of packets. Signals are the addresses of `aql::Signal`s.
struct Order {
  const traces::Operation& operation;
  std::span<const Address> dependencies;
  Address completion = 0;
  Address source = 0;
  Address destination = 0;
};

/// Writes what ROCr would into an SDMA engine's ring.
class SdmaFeed {
 public:
  SdmaFeed(model::Platform& platform, Memory& memory, NodeId gpu, std::uint32_t engine);

  [[nodiscard]] bool has_room() const;
  void submit(const Order& order);

 private:
  [[nodiscard]] std::uint64_t read_pointer() const;
  void put(const auto& packet);
  void put_rows(const Order& order);

  model::Platform& m_platform;
  NodeId m_gpu;
  std::uint32_t m_engine;
  Address m_base;
  std::uint64_t m_write = 0;
};

/// The same for an AQL queue. A dispatch names its kernel by the operation's id.
class AqlFeed {
 public:
  AqlFeed(model::Platform& platform, Memory& memory, NodeId gpu);

  [[nodiscard]] bool has_room() const;
  void submit(const Order& order);

 private:
  model::Platform& m_platform;
  NodeId m_gpu;
  model::aql::QueueDescriptor* m_descriptor;
  model::QueueId m_queue{};
  std::uint64_t m_write = 0;
};

}  // namespace copysim::replay
