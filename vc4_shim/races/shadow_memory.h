#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/units.h"

namespace copysim::opencl {

/// Counts the barriers of a launch, the ends of groups among them, from 1.
using Epoch = std::uint32_t;

/// Who made an access, and where.
struct Accessor {
  /// Stands for the whole group, in the place of a work-item.
  static constexpr std::uint16_t async_copy = 15;
  static constexpr std::size_t most_lines = (1 << 12) - 1;

  std::uint16_t item : 4 = 0;
  std::uint16_t line : 12 = 0;  ///< Its place in a list of the kernel's lines, from 1. 0 is nobody.
};

struct AccessKind {
  bool writes = false;
  /// An atomic, a volatile load, or an access under the mutex. Two such never race.
  bool is_guarded = false;

  [[nodiscard]] constexpr std::size_t index() const {
    return (writes ? 2 : 0) + (is_guarded ? 1 : 0);
  }
  [[nodiscard]] constexpr bool conflicts_with(AccessKind other) const {
    return (writes || other.writes) && !(is_guarded && other.is_guarded);
  }
};

inline constexpr std::array<AccessKind, 4> access_kinds{
    {{false, false}, {false, true}, {true, false}, {true, true}}};

/// The accesses of one kind to one word or byte. Two work-items are enough, since whoever comes
/// next differs from one of them.
struct ShadowCell {
  Epoch epoch = 0;
  std::array<Accessor, 2> by{};
};

/// A private copy of memory that a kernel writes, and who has touched each part. Both are made a
/// page at a time, so a small launch on a large buffer costs little.
class ShadowMemory {
 public:
  static constexpr std::uint32_t page_bytes = 4096;

  struct Page {
    std::uint32_t cell_bytes = 4;  ///< 1, once an access has split a word.
    std::array<std::vector<ShadowCell>, access_kinds.size()> cells;
  };

  /// `used` counts the bytes of its cells.
  ShadowMemory(std::span<const std::byte> original, bool local, Bytes& used);

  [[nodiscard]] std::byte* data() const { return m_data.get(); }

  /// Calls `visit(page, begin, end)` for each page's part of a range. Its data is then valid, and
  /// it is made of whole cells.
  void for_each_page(std::uint32_t offset, std::uint32_t size, auto&& visit) {
    for (const std::uint32_t last = offset + size; offset != last;) {
      const std::uint32_t end = std::min(last, (offset / page_bytes + 1) * page_bytes);
      std::unique_ptr<Page>& page = m_pages[offset / page_bytes];
      if (!page) page = open_page(offset / page_bytes);
      if (((offset | end) & (page->cell_bytes - 1)) != 0) split_words(*page);
      visit(*page, offset, end);
      offset = end;
    }
  }

  std::span<ShadowCell> cells_of(Page& page, AccessKind kind) {
    std::vector<ShadowCell>& cells = page.cells[kind.index()];
    if (cells.empty()) cells = new_cells(page);
    return cells;
  }

  const bool is_local;

 private:
  std::unique_ptr<Page> open_page(std::size_t number);
  std::vector<ShadowCell> new_cells(const Page& page);
  void split_words(Page& page);

  std::span<const std::byte> m_original;
  std::unique_ptr<std::byte[]> m_data;  // NOLINT(*-avoid-c-arrays): a vector would touch it all.
  std::vector<std::unique_ptr<Page>> m_pages;
  Bytes& m_used;
};

}  // namespace copysim::opencl
