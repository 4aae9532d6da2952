#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace copysim::checker {

/// Names one event, by its place on a chain of events that each happened before the next.
struct Epoch {
  std::uint32_t chain = 0;
  std::uint64_t count = 0;
};

/// The events that happened before some point.
class VectorClock {
 public:
  [[nodiscard]] std::size_t chains() const { return m_counts.size(); }
  [[nodiscard]] std::uint64_t at(std::size_t chain) const {
    return chain < chains() ? m_counts[chain] : 0;
  }
  [[nodiscard]] bool knows(Epoch event) const { return at(event.chain) >= event.count; }
  [[nodiscard]] bool knows(const VectorClock& other) const {
    for (std::size_t chain = 0; chain < other.chains(); ++chain) {
      if (at(chain) < other.m_counts[chain]) return false;
    }
    return true;
  }

  void learn(Epoch event) {
    if (chains() <= event.chain) m_counts.resize(event.chain + 1);
    m_counts[event.chain] = std::max(m_counts[event.chain], event.count);
  }
  void learn(const VectorClock& other) {
    if (chains() < other.chains()) m_counts.resize(other.chains());
    for (std::size_t chain = 0; chain < other.chains(); ++chain) {
      m_counts[chain] = std::max(m_counts[chain], other.m_counts[chain]);
    }
  }
  void keep_common(const VectorClock& other) {
    for (std::size_t chain = 0; chain < chains(); ++chain) {
      m_counts[chain] = std::min(m_counts[chain], other.at(chain));
    }
  }
  void clear() { m_counts.clear(); }

 private:
  std::vector<std::uint64_t> m_counts;
};

/// Puts each event at the end of a chain that it follows. Clocks are thus as long as the program is
/// concurrent, however many threads and queues come and go.
class Chains {
 public:
  /// `clock` is what precedes the event, and learns of it. `previous` keeps an actor on one chain.
  Epoch stamp(VectorClock& clock, Epoch previous) {
    const auto is_followed = [&](std::uint32_t chain) {
      return clock.at(chain) == m_all.at(chain);
    };
    std::uint32_t chain = previous.chain;
    if (!is_followed(chain)) {
      for (chain = 0; !is_followed(chain);) ++chain;
    }
    // Sharing a chain orders events that were not, which can hide a hazard but not invent one.
    if (chain == most_chains) chain = m_shared_chains++ % most_chains;

    const Epoch event{chain, m_all.at(chain) + 1};
    m_all.learn(event);
    clock.learn(event);
    return event;
  }

  [[nodiscard]] const VectorClock& all() const { return m_all; }

 private:
  static constexpr std::uint32_t most_chains = 256;

  VectorClock m_all;
  std::uint32_t m_shared_chains = 0;
};

}  // namespace copysim::checker
