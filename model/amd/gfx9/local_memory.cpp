#include "model/amd/gfx9/local_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "model/device_error.h"

namespace copysim::model::gfx9 {

std::byte* beyond_the_end(const char* memory, u32 address, u32 size, u32 limit,
                          events::Access access) {
  if (access == events::Access::write) {
    throw DeviceError::fault(
        fmt::format("write of {} bytes at offset {} of {}, which has only {} bytes", size,
                    static_cast<i32>(address), memory, limit));
  }
  static std::array<std::byte, 16> zeros{};
  return zeros.data();
}

void Scratch::grow(u32 size) {
  // An odd number of cache lines keeps the lanes in different sets of the host's cache.
  constexpr Bytes line = 64_B;
  const u32 stride = align_up(size + size / 2, line) | line.count();
  std::vector<std::byte> bytes(std::size_t{stride} * wave_size);
  for (std::size_t lane = 0; lane < wave_size; ++lane) {
    std::copy_n(m_bytes.data() + lane * m_stride, m_stride, &bytes[lane * stride]);
  }
  m_bytes = std::move(bytes);
  m_stride = stride;
}

}  // namespace copysim::model::gfx9
