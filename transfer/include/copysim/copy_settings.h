#pragma once

#include <cstddef>

namespace copysim::transfer {

enum class CopyMode {
  choose_best,   ///< One of the others, by size.
  pin_in_place,  ///< Pin the host range, and copy it with one DMA.
  staging,       ///< Copy through pinned buffers, the CPU and the DMA engine working at once.
  direct,        ///< The CPU copies through the BAR. Reading this way is very slow.
};

/// The defaults are HCC's. Sizes are in bytes.
struct EngineSettings {
  static constexpr std::size_t most_buffers = 4;
  static constexpr std::size_t largest_buffer = std::size_t{1} << 30;

  std::size_t buffers = 2;
  std::size_t buffer_size = std::size_t{4} << 20;

  /// `choose_best` writes smaller uploads through the BAR, if it is large.
  std::size_t direct_below = std::size_t{64} << 10;
  /// `choose_best` pins larger copies in place, and stages what is left.
  std::size_t pin_uploads_above = std::size_t{4} << 20;
  std::size_t pin_downloads_above = std::size_t{1} << 20;
};

}  // namespace copysim::transfer
