#pragma once

#include "common/address.h"

namespace copysim::model {

/// The extent of a copy. A linear copy is one row.
struct Box {
  Bytes width;
  std::uint64_t height = 1;
  std::uint64_t depth = 1;

  [[nodiscard]] std::uint64_t rows() const { return height * depth; }
  [[nodiscard]] Bytes volume() const { return width * rows(); }
};

/// How a box lies in memory.
struct Layout {
  Address start = 0;
  Bytes pitch;
  Bytes slice;

  [[nodiscard]] Bytes offset(std::uint64_t y, std::uint64_t z) const {
    return pitch * y + slice * z;
  }
  [[nodiscard]] Bytes span(const Box& box) const {
    return offset(box.height - 1, box.depth - 1) + box.width;
  }
};

}  // namespace copysim::model
