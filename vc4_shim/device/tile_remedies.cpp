// Advice on local memory: wider vectors for its copies, and a place in the VPM.

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "common/address.h"
#include "vc4_shim/device/remedies.h"

namespace copysim::opencl {
namespace {

using checker::Rule;
using model::vc4::vpm_row_bytes;

constexpr std::uint32_t rows_in_a_load = model::vc4::most_rows(events::Access::read);

/// How a launch used one piece of local memory.
struct Tile {
  std::uint32_t number = 0;
  std::string name;
  bool is_argument = false;
  Path path{};
  std::uint32_t size = 0;
  std::uint32_t used = 0;     ///< Up to the end of the furthest access.
  std::uint32_t element = 0;  ///< Zero if VC4C could not put it in the VPM, whatever its size.
  std::uint32_t free_rows = 0;
  std::set<const Site*> sites;
  std::set<const Site*> copies;
  bool has_other_accesses = false;
  bool has_3_vectors = false;
  std::uint32_t longest_copy_in = 0;
  /// The widest vector that divides the length and the offsets of every copy.
  std::uint32_t vector = vpm_row_bytes;
};

/// Empty where a 2D copy, which already fills its rows, reaches the memory.
std::optional<Tile> tile_at(const KernelRun& run, std::uint32_t number) {
  const Region& region = run.memory.region(number);
  Tile tile{.number = number,
            .name = run.code.describe_memory(number),
            .is_argument = number < run.code.signature.parameters.size(),
            .path = region.path,
            .size = region.size,
            .element = run.code.memory_uses[number].vpm_element,
            .free_rows = run.code.free_vpm_rows - scratch_vpm_rows};
  if (tile.path == Path::vpm) {
    tile.free_rows += run.code.variables[number - run.code.signature.parameters.size()].vpm_rows;
  }
  for (const Site& site : run.code.sites) {
    if (site.source != number && site.destination != number) continue;
    if (site.kind == StepKind::copy_2d) return std::nullopt;
    tile.has_other_accesses |= site.kind != StepKind::copy;
    const SiteUse& use = run.use_of(site);
    if (use.work == 0) continue;
    tile.sites.insert(&site);
    tile.has_3_vectors |= site.lanes == 3;
    const DeviceAddress end = site.destination == number ? use.last_written : use.last_read;
    tile.used = std::max(tile.used, end - region.address);
    if (site.kind != StepKind::copy) continue;
    tile.copies.insert(&site);
    tile.vector = 1U << std::countr_zero(use.alignment | tile.vector);
    if (site.destination == number) {
      tile.longest_copy_in = std::max(tile.longest_copy_in, use.longest);
    }
  }
  return tile.sites.empty() ? std::nullopt : std::optional{tile};
}

/// What the tile's steps become.
struct Layout {
  std::uint32_t element = 0;
  bool is_in_vpm = false;
  std::uint32_t parts = 1;  ///< The groups that each is divided into.
};

void rearrange(Script& script, std::uint32_t tile, Layout layout) {
  Script changed;
  for (RecordedStep step : script) {
    const bool reads = step.site->source == tile;
    const bool writes = step.site->destination == tile;
    std::uint32_t times = step.kind == StepKind::barrier ? layout.parts : 1;
    if ((reads || writes) && layout.is_in_vpm) {
      if (reads || step.kind == StepKind::update) step.from = Path::vpm;
      if (writes) step.to = Path::vpm;
      step.vpm_row = layout.element;
    }
    if ((reads || writes) && step.kind == StepKind::copy) {
      step.element = layout.element;
      step.padding = 0;
      times = std::min(layout.parts, step.size / step.element);
      step.size = step.size / step.element / times * step.element;
    }
    for (; times > 0; --times, step.lead = 0) changed.push_back(step);
  }
  script = std::move(changed);
}

auto rearranging(const Tile& tile, Layout layout) {
  return [number = tile.number, layout](std::vector<Script>& scripts) {
    for (Script& script : scripts) rearrange(script, number, layout);
  };
}

/// Advice must not lead into the hazard `vpm-rows`.
std::string limit_on_loads(const Tile& tile, Layout layout) {
  if (!layout.is_in_vpm || tile.longest_copy_in / layout.parts <= rows_in_a_load * layout.element) {
    return {};
  }
  return fmt::format(", with at most {} in each copy into it,", rows_in_a_load);
}

/// Returns whether the wider vectors would also put the tile in the VPM.
bool advise_wider_vectors(const Tile& tile, std::vector<Remedy>& remedies) {
  const auto is_narrow = [&](const Site* site) { return site->size < tile.vector; };
  const auto goes_by_element = [&](const Site* site) {
    return tile.path == Path::vpm || !site->has_literal_count;
  };
  if (tile.copies.empty() || !std::ranges::all_of(tile.copies, is_narrow) ||
      !std::ranges::all_of(tile.copies, goes_by_element)) {
    return false;
  }
  // VC4C refuses a copy that is wider than the rows of a variable in the VPM.
  if (tile.path == Path::vpm && tile.has_other_accesses) return false;

  const Layout layout{.element = tile.vector,
                      .is_in_vpm = !tile.is_argument && !tile.has_other_accesses &&
                                   tile.element != 0 &&
                                   divide_up(tile.size, tile.vector) <= tile.free_rows};
  const Site& first = **std::ranges::min_element(tile.copies, {}, &Site::index);
  remedies.push_back(
      {Rule::narrow_dma, tile.copies,
       fmt::format("plain copies of {} move {} bytes in each {}, where a row holds {}", tile.name,
                   first.size - first.padding(), tile.path == Path::vpm ? "row" : "DMA",
                   vpm_row_bytes),
       fmt::format("copying vectors of {} bytes{}", tile.vector, limit_on_loads(tile, layout)),
       rearranging(tile, layout)});
  return layout.is_in_vpm;
}

void advise_vpm(const Tile& tile, std::vector<Remedy>& remedies) {
  // 3-vectors would meet the hazard `packed-vectors` there.
  if (tile.path == Path::vpm || tile.element == 0 || tile.has_3_vectors || tile.free_rows == 0) {
    return;
  }
  // A copy of part of a row cannot go to the VPM.
  if (tile.vector < tile.element) return;
  Layout layout{.element = tile.has_other_accesses ? tile.element : tile.vector, .is_in_vpm = true};
  const std::uint64_t rows = divide_up(tile.used, layout.element);
  while (divide_up(rows, layout.parts) > tile.free_rows) layout.parts *= 2;
  // Only memory that copies fill is surely a tile, which can be made smaller.
  if (layout.parts > 1 && tile.copies.empty()) return;

  std::string change = fmt::format("declaring it in the kernel as {} elements of {} bytes",
                                   divide_up(rows, layout.parts), layout.element);
  if (layout.parts > 1) change += fmt::format(", for {} times as many groups", layout.parts);
  const std::string limit = limit_on_loads(tile, layout);
  change += limit.empty() && layout.parts > 1 ? "," : limit;
  remedies.push_back(
      {Rule::tile_in_ram, tile.sites,
       tile.is_argument
           ? fmt::format("{} lives in RAM, as every __local argument does", tile.name)
           : fmt::format("{} lives in RAM, since the VPM has room for only {} elements", tile.name,
                         tile.free_rows),
       change, rearranging(tile, layout)});
}

}  // namespace

void add_tile_remedies(const KernelRun& run, std::vector<Remedy>& remedies) {
  for (std::uint32_t number = 0; number < run.code.memory_uses.size(); ++number) {
    if (!run.code.memory_uses[number].is_local) continue;
    const std::optional<Tile> tile = tile_at(run, number);
    if (tile && !advise_wider_vectors(*tile, remedies)) advise_vpm(*tile, remedies);
  }
}

}  // namespace copysim::opencl
