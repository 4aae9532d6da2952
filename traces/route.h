#pragma once

#include <compare>

#include "traces/records.h"

namespace copysim::traces {

/// How a copy reaches the host memory at one of its ends.
enum class Path {
  pinned,           ///< The memory was pinned already.
  pinned_in_place,  ///< Pageable memory, locked for this copy alone.
  staged,           ///< Pageable memory, which the CPU copies to or from a pinned buffer.
  direct,           ///< The CPU copies through the BAR.
  none,             ///< The copy is not between the host and a GPU, or the trace does not say.
};
constexpr auto names_of(Path) {
  return name_list("pinned", "pinned_in_place", "staged", "direct", "none");
}

/// How a copy gets there.
struct Route {
  Direction direction{};
  Engine engine{};
  Path path{};
  bool is_fill = false;

  auto operator<=>(const Route&) const = default;
};

}  // namespace copysim::traces
