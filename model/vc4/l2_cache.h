#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "model/vc4/shape.h"

namespace copysim::model::vc4 {

/// The four-way cache behind the TMUs. It holds tags only, and evicts the oldest. Its size is
/// rounded down to a power of two.
class L2Cache {
 public:
  explicit L2Cache(Bytes size)
      : m_sets(std::bit_floor(static_cast<std::uint32_t>(size.count() / cache_line_bytes / ways))) {
    clear();
  }

  void clear() { m_lines.assign(m_sets, {no_line, no_line, no_line, no_line}); }

  /// Returns how many lines had to come from memory.
  std::uint32_t read(std::uint32_t address, std::uint32_t size) {
    std::uint32_t misses = 0;
    const std::uint32_t last = (address + size - 1) / cache_line_bytes;
    for (std::uint32_t line = address / cache_line_bytes; line <= last; ++line) {
      Set& set = m_lines[line & (m_sets - 1)];
      if (set[0] == line || set[1] == line || set[2] == line || set[3] == line) continue;
      set = {line, set[0], set[1], set[2]};
      ++misses;
    }
    return misses;
  }

 private:
  static constexpr std::uint32_t ways = 4;
  static constexpr std::uint32_t no_line = ~std::uint32_t{0};
  using Set = std::array<std::uint32_t, ways>;

  std::uint32_t m_sets;
  std::vector<Set> m_lines;
};

}  // namespace copysim::model::vc4
