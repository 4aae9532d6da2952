#pragma once

#include <condition_variable>
#include <mutex>

#include "engine/hsa_objects.h"

namespace copysim::transfer {

/// The sole right to pin some pages, among all the engines of the process. Without it one engine
/// could take another's pin for the program's, or unpin a range under another's DMA.
class PageClaim {
 public:
  explicit PageClaim(std::span<const std::byte> range)
      : m_first(page_of(&range.front())), m_last(page_of(&range.back())) {
    Claims& claims = all_claims();
    const auto overlaps = [this](const PageClaim* other) {
      return m_first <= other->m_last && other->m_first <= m_last;
    };
    std::unique_lock lock(claims.mutex);
    claims.released.wait(lock, [&] { return std::ranges::none_of(claims.held, overlaps); });
    claims.held.push_back(this);
  }

  ~PageClaim() {
    Claims& claims = all_claims();
    const std::lock_guard lock(claims.mutex);
    std::erase(claims.held, this);
    claims.released.notify_all();
  }

  PageClaim(const PageClaim&) = delete;
  PageClaim& operator=(const PageClaim&) = delete;

 private:
  struct Claims {
    std::mutex mutex;
    std::condition_variable released;
    std::vector<const PageClaim*> held;
  };

  static Claims& all_claims() {
    static Claims claims;
    return claims;
  }

  static std::uintptr_t page_of(const std::byte* address) {
    constexpr std::uintptr_t page_size = 4096;
    return reinterpret_cast<std::uintptr_t>(address) / page_size;
  }

  std::uintptr_t m_first;
  std::uintptr_t m_last;
};

inline bool is_pinned(const std::byte* address) {
  hsa_amd_pointer_info_t info{};
  info.size = sizeof info;
  check(hsa_amd_pointer_info(const_cast<std::byte*>(address), &info, nullptr, nullptr, nullptr),
        "query a pointer");
  return info.type != HSA_EXT_POINTER_TYPE_UNKNOWN;
}

/// HSA answers for one address at a time, so this samples. A pin small enough to fall between two
/// samples starts at another address than the range, and so outlives the range's own pin.
inline bool is_partly_pinned(std::span<const std::byte> range) {
  constexpr std::size_t stride = std::size_t{64} << 10;
  for (std::size_t offset = 0; offset < range.size(); offset += stride) {
    if (is_pinned(&range[offset])) return true;
  }
  return is_pinned(&range.back());
}

}  // namespace copysim::transfer
