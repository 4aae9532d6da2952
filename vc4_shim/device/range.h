#pragma once

#include <array>
#include <cstdint>

#include "vc4_shim/builtins/item_values.h"

namespace copysim::opencl {

using Extent = std::array<std::uint32_t, 3>;
using ItemValues = std::array<std::uint32_t, item_value_count>;

/// The work-items of a launch.
struct Range {
  std::uint32_t dimensions = 1;
  Extent offset{0, 0, 0};
  Extent group_count{1, 1, 1};
  Extent group_size{1, 1, 1};

  [[nodiscard]] std::uint32_t items_in_group() const {
    return group_size[0] * group_size[1] * group_size[2];
  }
  [[nodiscard]] std::uint64_t groups() const {
    return std::uint64_t{group_count[0]} * group_count[1] * group_count[2];
  }

  /// Those of a work-item of the first group.
  [[nodiscard]] ItemValues first_values(std::uint32_t item) const {
    ItemValues values{};
    values[item_dimensions] = dimensions;
    for (std::size_t dimension = 0; dimension < 3; ++dimension) {
      values[item_local_id + dimension] = item % group_size[dimension];
      values[item_global_id + dimension] = offset[dimension] + item % group_size[dimension];
      item /= group_size[dimension];
      values[item_local_size + dimension] = group_size[dimension];
      values[item_group_count + dimension] = group_count[dimension];
      values[item_global_size + dimension] = group_count[dimension] * group_size[dimension];
      values[item_global_offset + dimension] = offset[dimension];
    }
    return values;
  }

  /// Moves a work-item's ids on to the next group. False if there is none.
  bool next_group(ItemValues& values) const {
    for (std::size_t dimension = 0; dimension < 3; ++dimension) {
      std::uint32_t& group = values[item_group_id + dimension];
      if (++group == group_count[dimension]) group = 0;
      values[item_global_id + dimension] =
          offset[dimension] + group * group_size[dimension] + values[item_local_id + dimension];
      if (group != 0) return true;
    }
    return false;
  }
};

}  // namespace copysim::opencl
