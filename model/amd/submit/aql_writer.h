#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include "model/amd/aql_packets.h"

namespace copysim::model {

/// The host's end of an AQL queue that has one writer. The caller rings the doorbell.
class AqlWriter {
 public:
  explicit AqlWriter(const aql::QueueDescriptor& queue) : m_queue(queue) {}

  static std::uint64_t barriers_for(std::size_t signals) { return divide_up(signals, per_barrier); }

  [[nodiscard]] bool has_room(std::uint64_t packets) const {
    return m_written + packets - m_queue.read_index <= m_queue.size;
  }
  [[nodiscard]] std::uint64_t next_index() const { return m_written; }

  /// Returns the packet's index.
  std::uint64_t write(const auto& packet) {
    pointer_to<aql::Packet>(m_queue.ring)[m_written % m_queue.size] =
        std::bit_cast<aql::Packet>(packet);
    return m_written++;
  }

  /// Holds the queue until these `aql::Signal`s are zero.
  void write_barriers(std::span<const Address> signals) {
    for (std::size_t first = 0; first < signals.size(); first += per_barrier) {
      aql::Barrier barrier{.header = static_cast<std::uint64_t>(aql::Type::barrier_and)};
      std::ranges::copy(signals.subspan(first, std::min(per_barrier, signals.size() - first)),
                        barrier.signals.begin());
      write(barrier);
    }
  }

 private:
  static constexpr std::size_t per_barrier = aql::Barrier{}.signals.size();

  const aql::QueueDescriptor& m_queue;
  std::uint64_t m_written = 0;
};

}  // namespace copysim::model
