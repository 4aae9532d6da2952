#pragma once

#include <functional>
#include <span>

#include "model/amd/aql_packets.h"
#include "model/amd/sdma_packets.h"
#include "model/amd/submit/engine_choice.h"
#include "model/platform.h"

namespace copysim::model {

/// The host's end of one SDMA engine's ring. It writes the packets that ROCr writes.
class SdmaWriter {
 public:
  /// What a copy waits for, and what it tells when it is done. Each is an `aql::Signal`.
  struct Signals {
    std::span<const Address> dependencies;
    Address completion = 0;
    bool wants_timestamps = false;
    /// For a gang's leader: the others' completions, which each start at `follower_start`.
    std::span<const Address> followers;

    /// The follower takes one off, and then the leader.
    static constexpr std::int64_t follower_start = 2;
  };

  /// One submission, as it is put together.
  class Packets {
   public:
    explicit Packets(const Signals& signals);

    template <class Packet>
    void add(const Packet& packet) {
      const auto raw =
          std::bit_cast<std::array<sdma::Word, sizeof packet / sizeof(sdma::Word)>>(packet);
      m_words.insert(m_words.end(), raw.begin(), raw.end());
    }
    void add_copy(Address destination, Address source, Bytes size);
    /// Adds what signals the completion.
    std::span<const std::byte> finish();

   private:
    Signals m_signals;
    std::vector<sdma::Word> m_words;
  };

  /// Returns once `has_room()` is true, or may be.
  using AwaitRoom = std::function<void(const std::function<bool()>& has_room)>;

  /// `memory` holds a ring of `size` bytes and then a word, and must outlast this.
  SdmaWriter(Platform& platform, NodeId gpu, std::uint32_t engine, Address memory, Bytes size,
             AwaitRoom await_room);

  [[nodiscard]] bool is_idle() const { return read_pointer() == m_written; }
  [[nodiscard]] bool can_hold(Bytes packets) const { return packets < m_ring.size; }
  /// Whether the ring could hold the packets of a linear copy of this size.
  [[nodiscard]] bool can_copy(Bytes size) const;
  /// The ring must be able to hold them.
  void submit(std::span<const std::byte> packets, const events::Origin& origin);

 private:
  [[nodiscard]] std::uint64_t read_pointer() const {
    return *pointer_to<std::uint64_t>(m_ring.read_pointer);
  }

  Platform& m_platform;
  NodeId m_gpu;
  std::uint32_t m_engine;
  SdmaRing m_ring;
  AwaitRoom m_await_room;
  std::uint64_t m_written = 0;
};

/// Submits each share of a linear copy to its engine. `signals` are the leader's.
void submit_gang(std::span<const EngineChoice::Share> shares, Address destination, Address source,
                 const SdmaWriter::Signals& signals,
                 const std::function<SdmaWriter&(std::uint32_t engine)>& writer_of,
                 const events::Origin& origin);

}  // namespace copysim::model
