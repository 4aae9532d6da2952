#pragma once

#include <cstddef>
#include <cstdint>

/// What the oracle's test and the program that it runs have in common.
namespace copysim::testing {

inline constexpr std::size_t most_steps = 16;
/// Two on the host, and then two on each GPU.
inline constexpr std::size_t graph_buffers = 6;
inline constexpr std::size_t graph_buffer_size = 256 << 10;

struct Step {
  enum class Kind : std::uint32_t { copy, wait, cpu_copy, sleep };

  struct Place {
    std::uint32_t buffer = 0;
    std::uint32_t offset = 0;
  };

  Kind kind{};
  Place to;
  Place from;
  std::uint32_t size = 0;
  /// A bit for each earlier copy that this one depends on, or that the thread waits for.
  std::uint32_t after = 0;
};

}  // namespace copysim::testing
