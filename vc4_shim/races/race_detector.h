#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "vc4_shim/races/race_reports.h"

namespace copysim::opencl {

/// Somewhere in a kernel's memory.
struct Location {
  std::byte* data = nullptr;
  ShadowMemory* shadow = nullptr;  ///< Null for private memory, and for what nothing writes.
  std::uint32_t offset = 0;        ///< In the shadow.
  std::uint32_t memory = 0;        ///< The number of the argument or variable.
  std::uint32_t start = 0;         ///< Where that starts in the shadow.

  [[nodiscard]] Location operator+(std::uint32_t bytes) const {
    return {data + bytes, shadow, offset + bytes, memory, start};
  }
};

struct MemoryAccess {
  Accessor by;
  AccessKind kind;
  Location at;
  std::uint32_t size = 0;
  const std::byte* value = nullptr;  ///< What a store is about to write. Null for an atomic.
};

/// What a work-item gives an async copy.
struct CopyArguments {
  DeviceAddress to = 0;
  DeviceAddress from = 0;
  std::uint32_t count = 0;
  std::uint32_t to_stride = 1;
  std::uint32_t from_stride = 1;
  std::uint32_t event = 0;

  bool operator==(const CopyArguments&) const = default;
};

/// A work-item at a barrier, at wait_group_events, or, with no site, at the kernel's end.
struct Arrival {
  /// As cl_mem_fence_flags.
  static constexpr std::uint32_t local_fence = 1;
  static constexpr std::uint32_t global_fence = 2;

  const Site* site = nullptr;
  std::uint32_t fences = 0;
  std::vector<std::uint32_t> events;
};

/// OpenCL 1.2's rules of order within a launch. It must see the groups one after another.
///
/// An access is ordered after those of its own work-item, and after those of its group that came
/// before a barrier with that memory's fence. An async copy is one more member of the group, which
/// may touch its memory at any time from the first call until the wait.
class RaceDetector {
 public:
  RaceDetector(const Range& range, RaceReports& reports) : m_range(range), m_reports(reports) {}

  /// Call it before the data is touched.
  void access(const MemoryAccess& access);
  /// Carries the copy out for the first work-item that calls it. Returns its event.
  std::uint32_t async_copy(std::uint32_t item, const Site& site, const CopyArguments& arguments,
                           const Location& to, const Location& from);
  /// Call it when every work-item has come to a barrier, or every one to the kernel's end.
  void meet(std::span<const Arrival> arrivals);

  [[nodiscard]] std::size_t copies_in_flight() const { return m_copies.size(); }
  [[nodiscard]] Epoch epoch() const { return m_epoch; }

 private:
  /// The elements at one end of a copy.
  struct Elements {
    Location first;
    std::uint32_t size = 0;
    std::uint32_t count = 0;
    std::uint32_t pitch = 0;

    /// The first byte from `at` on that is one of theirs, if it lies before `end`.
    [[nodiscard]] std::optional<std::uint32_t> next_byte(std::uint32_t at, std::uint32_t end) const;
  };

  struct Copy {
    const Site* site = nullptr;
    CopyArguments arguments;
    Elements to;
    Elements from;
    std::uint32_t event = 0;
    Epoch epoch = 0;
    std::uint32_t reached = 0;  ///< A bit for each work-item that has called it.
    bool was_reported = false;  ///< As lacking a wait.
  };

  void check_cells(const MemoryAccess& access, AccessKind kind, const ShadowMemory::Page& page,
                   std::uint32_t begin, std::uint32_t end);
  void note(ShadowCell& cell, Accessor by, bool is_local) const;
  void check_against(Copy& copy, const MemoryAccess& access, bool copy_writes);
  void start(const Copy& copy);
  void check_arrivals(std::span<const Arrival> arrivals);
  /// Whether VC4CL has finished a copy by the time that `item` goes on from its call.
  [[nodiscard]] bool makes_alone(std::uint32_t item, const Site& copy) const;
  [[nodiscard]] Epoch last_fence(bool is_local) const {
    return is_local ? m_local_fence : m_global_fence;
  }

  const Range& m_range;
  RaceReports& m_reports;
  Epoch m_epoch = 1;
  /// The epochs that began with the group, and with the last fence of each kind.
  Epoch m_group_start = 1;
  Epoch m_local_fence = 1;
  Epoch m_global_fence = 1;
  std::vector<Copy> m_copies;        ///< Not yet awaited.
  const Site* m_starting = nullptr;  ///< The copy whose accesses are being checked.
  std::uint32_t m_last_event = 0;
  bool m_copy_diverged = false;  ///< In this group.
};

}  // namespace copysim::opencl
