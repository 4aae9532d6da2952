#include "vc4_shim/races/race_detector.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace copysim::opencl {
namespace {

using checker::Rule;

/// Stores of the same value do not race: either order gives the same memory.
bool changes(const MemoryAccess& access, std::uint32_t offset, std::uint32_t size) {
  const std::uint32_t within = offset - access.at.offset;
  return access.value == nullptr ||
         std::memcmp(access.value + within, access.at.data + within, size) != 0;
}

Race race_of(Rule rule, Accessor earlier, bool earlier_writes, const MemoryAccess& later,
             std::uint32_t offset, bool is_harmless) {
  return {.rule = rule,
          .earlier = earlier,
          .earlier_writes = earlier_writes,
          .later = later.by,
          .later_writes = later.kind.writes,
          .memory = later.at.memory,
          .offset = offset - later.at.start,
          .is_harmless = is_harmless};
}

}  // namespace

std::optional<std::uint32_t> RaceDetector::Elements::next_byte(std::uint32_t at,
                                                               std::uint32_t end) const {
  if (count == 0) return std::nullopt;
  at = std::max(at, first.offset);
  const std::uint32_t within = at - first.offset;
  if (within >= (count - 1) * pitch + size) return std::nullopt;
  if (pitch != 0 && within % pitch >= size) at += pitch - within % pitch;
  return at < end ? std::optional{at} : std::nullopt;
}

bool RaceDetector::makes_alone(std::uint32_t item, const Site& copy) const {
  const std::uint32_t items = m_range.items_in_group();
  return items == 1 || (item == 0 && !copy.is_strided && m_range.group_size[0] == items);
}

void RaceDetector::access(const MemoryAccess& access) {
  ShadowMemory* shadow = access.at.shadow;
  if (shadow == nullptr) return;
  // A copy's cells serve only to find races with other groups.
  const bool is_noted = access.by.item != Accessor::async_copy || !shadow->is_local;
  shadow->for_each_page(
      access.at.offset, access.size,
      [&](ShadowMemory::Page& page, std::uint32_t begin, std::uint32_t end) {
        for (const AccessKind kind : access_kinds) {
          if (kind.conflicts_with(access.kind) && !page.cells[kind.index()].empty()) {
            check_cells(access, kind, page, begin, end);
          }
        }
        if (!is_noted) return;
        const int shift = std::countr_zero(page.cell_bytes);
        for (ShadowCell& cell :
             shadow->cells_of(page, access.kind)
                 .subspan(begin % ShadowMemory::page_bytes >> shift, (end - begin) >> shift)) {
          note(cell, access.by, shadow->is_local);
        }
      });
  for (Copy& copy : m_copies) {
    if (copy.to.first.shadow == shadow) check_against(copy, access, true);
    if (copy.from.first.shadow == shadow && access.kind.writes) check_against(copy, access, false);
  }
}

void RaceDetector::check_cells(const MemoryAccess& access, AccessKind kind,
                               const ShadowMemory::Page& page, std::uint32_t begin,
                               std::uint32_t end) {
  const bool is_local = access.at.shadow->is_local;
  const bool is_copy = access.by.item == Accessor::async_copy;
  const ShadowCell* cell = &page.cells[kind.index()][begin % ShadowMemory::page_bytes >>
                                                     std::countr_zero(page.cell_bytes)];
  for (std::uint32_t at = begin; at != end; at += page.cell_bytes, ++cell) {
    const bool is_other_group = !is_local && cell->epoch != 0 && cell->epoch < m_group_start;
    if (!is_other_group && (cell->epoch < last_fence(is_local) || m_range.items_in_group() == 1)) {
      continue;
    }
    for (const Accessor other : cell->by) {
      const bool is_rival = other.item != access.by.item && other.item != Accessor::async_copy;
      if (other.line == 0 || !(is_other_group || is_rival)) continue;
      // An atomic reads as well.
      if (kind.writes && !kind.is_guarded && access.kind.writes &&
          !changes(access, at, page.cell_bytes))
        break;
      const Rule rule = is_other_group ? Rule::group_race
                        : is_copy      ? Rule::missing_barrier
                                       : Rule::item_race;
      const bool is_harmless =
          !is_other_group &&
          (cell->epoch != m_epoch || (is_copy && makes_alone(other.item, *m_starting)));
      m_reports.race(race_of(rule, other, kind.writes, access, at, is_harmless));
    }
  }
}

void RaceDetector::note(ShadowCell& cell, Accessor by, bool is_local) const {
  // An earlier group's access races with all that this one would.
  if (!is_local && cell.epoch != 0 && cell.epoch < m_group_start) return;
  if (by.item == Accessor::async_copy && cell.epoch != 0) return;
  if (cell.epoch < last_fence(is_local) || cell.by[0].item == Accessor::async_copy) {
    cell.by = {by};
  } else if (cell.epoch != m_epoch) {
    // A barrier without this fence has passed. The later access is the one that can do harm.
    cell.by = {by, cell.by[cell.by[0].item == by.item ? 1 : 0]};
  } else if (cell.by[0].item != by.item) {
    cell.by[1] = by;
  }
  cell.epoch = m_epoch;
}

void RaceDetector::check_against(Copy& copy, const MemoryAccess& access, bool copy_writes) {
  const Elements& elements = copy_writes ? copy.to : copy.from;
  const std::uint32_t end = access.at.offset + access.size;
  std::optional<std::uint32_t> at = elements.next_byte(access.at.offset, end);
  while (at && copy_writes && access.kind.writes && !changes(access, *at, 1)) {
    at = elements.next_byte(*at + 1, end);
  }
  if (!at) return;

  const std::uint32_t item = access.by.item;
  const bool is_copy = item == Accessor::async_copy;
  // Work-items take turns, so one may still be at the code before the call.
  const bool follows = is_copy || (copy.reached >> item & 1) != 0;
  const bool is_harmless =
      copy.epoch != m_epoch || (is_copy ? makes_alone(0, *copy.site) && makes_alone(0, *m_starting)
                                        : makes_alone(item, *copy.site));
  copy.was_reported |= follows;
  m_reports.race(race_of(follows ? Rule::missing_wait : Rule::missing_barrier,
                         m_reports.accessor(Accessor::async_copy, *copy.site), copy_writes, access,
                         *at, is_harmless));
}

std::uint32_t RaceDetector::async_copy(std::uint32_t item, const Site& site,
                                       const CopyArguments& arguments, const Location& to,
                                       const Location& from) {
  for (Copy& copy : m_copies) {
    if (copy.site != &site || (copy.reached >> item & 1) != 0) continue;
    if (copy.arguments != arguments) {
      m_reports.other_arguments(Rule::divergent_copy, site, std::countr_zero(copy.reached), item);
      m_copy_diverged = true;
    }
    copy.reached |= 1U << item;
    return copy.event;
  }

  const auto elements = [&](const Location& first, std::uint32_t stride) {
    return Elements{first, site.size, arguments.count, stride * site.size};
  };
  // An event of 0 is none.
  if (arguments.event == 0 && ++m_last_event == 0) ++m_last_event;
  const Copy copy{.site = &site,
                  .arguments = arguments,
                  .to = elements(to, arguments.to_stride),
                  .from = elements(from, arguments.from_stride),
                  .event = arguments.event != 0 ? arguments.event : m_last_event,
                  .epoch = m_epoch,
                  .reached = 1U << item};
  start(copy);
  m_copies.push_back(copy);
  return copy.event;
}

void RaceDetector::start(const Copy& copy) {
  m_starting = copy.site;
  const Accessor by = m_reports.accessor(Accessor::async_copy, *copy.site);
  const bool is_dense = copy.to.pitch == copy.to.size && copy.from.pitch == copy.from.size;
  const std::uint32_t size = copy.to.size * (is_dense ? copy.to.count : 1);
  for (std::uint32_t done = 0; done < copy.to.count; done += is_dense ? copy.to.count : 1) {
    const Location from = copy.from.first + done * copy.from.pitch;
    const Location to = copy.to.first + done * copy.to.pitch;
    access({.by = by, .at = from, .size = size});
    access({.by = by, .kind = {.writes = true}, .at = to, .size = size, .value = from.data});
    std::memmove(to.data, from.data, size);
  }
}

void RaceDetector::check_arrivals(std::span<const Arrival> arrivals) {
  const std::uint32_t everyone = (1U << arrivals.size()) - 1;
  for (Copy& copy : m_copies) {
    if (copy.reached == everyone) continue;
    m_reports.partial_copy(*copy.site, copy.reached);
    copy.reached = everyone;
    m_copy_diverged = true;
  }
  const Arrival& first = arrivals.front();
  for (std::uint32_t item = 1; item < arrivals.size(); ++item) {
    const Arrival& other = arrivals[item];
    if (other.site != first.site) return m_reports.other_barrier(*first.site, 0, *other.site, item);
    // After a divergent copy, different events are the same mistake.
    if (other.fences != first.fences || (other.events != first.events && !m_copy_diverged)) {
      return m_reports.other_arguments(Rule::divergent_barrier, *first.site, 0, item);
    }
  }
}

void RaceDetector::meet(std::span<const Arrival> arrivals) {
  check_arrivals(arrivals);
  ++m_epoch;
  if (arrivals.front().site == nullptr) {
    for (const Copy& copy : m_copies) {
      if (!copy.was_reported) m_reports.never_awaited(*copy.site);
    }
    m_copies.clear();
    m_copy_diverged = false;
    m_group_start = m_local_fence = m_global_fence = m_epoch;
    return;
  }

  for (const Arrival& arrival : arrivals) {
    if ((arrival.fences & Arrival::local_fence) != 0) m_local_fence = m_epoch;
    if ((arrival.fences & Arrival::global_fence) != 0) m_global_fence = m_epoch;
    std::erase_if(m_copies, [&](const Copy& copy) {
      return std::ranges::count(arrival.events, copy.event) != 0;
    });
  }
}

}  // namespace copysim::opencl
