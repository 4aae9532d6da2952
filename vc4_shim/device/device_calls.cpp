// The accesses and copies of a kernel, at the cost of the instructions that VC4C turns them into.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "common/address.h"
#include "vc4_shim/device/kernel_run.h"
#include "vc4_shim/device/printf_format.h"

namespace copysim::opencl::device_calls {
namespace {

using namespace model::vc4;

/// Two addresses and a counter to advance, and the branch.
constexpr std::uint32_t copy_loop_instructions = 3 + branch_instructions;
constexpr std::uint32_t unrolled_copy_instructions = 2;
constexpr Clocks clocks_between_checks = 1 << 14;

/// Memory that a work-item has been cleared to touch.
struct Target {
  Region& region;
  std::byte* data;
  DeviceAddress address;
};

WorkItem& arrive(ItemState* state, const Site* site) {
  auto& item = *static_cast<WorkItem*>(state);
  item.qpu->execute(site->instructions);
  return item;
}

[[noreturn]] __attribute__((noinline)) void out_of_bounds(const WorkItem& item, const Site* site,
                                                          Access access, DeviceAddress at,
                                                          std::uint64_t length) {
  const std::uint32_t expected = access == Access::read ? site->source : site->destination;
  item.qpu->stop(model::DeviceError::fault(fmt::format("{}: out-of-bounds {} of {} bytes at {}",
                                                       item.describe(site), name_of(access), length,
                                                       item.run->memory.describe(expected, at))));
}

/// `bytes` are touched, within `length`.
__attribute__((always_inline)) inline Target reach(WorkItem& item, const Site* site, Access access,
                                                   DeviceAddress at, std::uint64_t length,
                                                   Bytes bytes) {
  const bool reads = access == Access::read;
  Region* region = item.run->memory.find(reads ? site->source : site->destination, at, length);
  if (region == nullptr) out_of_bounds(item, site, access, at, length);
  (reads ? region->read : region->written) += bytes;
  if (!reads && region->qpu_stride == 0) item.async.copied += bytes;
  return {*region, region->data + (at - region->address) + region->qpu_stride * item.qpu->index(),
          at};
}

/// Holds the mutex for a scope, unless the program already does.
class Exclusive {
 public:
  explicit Exclusive(WorkItem& item) : m_qpu(item.qpu->holds_mutex() ? nullptr : item.qpu) {
    if (m_qpu != nullptr) m_qpu->lock_mutex();
  }
  ~Exclusive() {
    if (m_qpu != nullptr) m_qpu->unlock_mutex();
  }
  Exclusive(const Exclusive&) = delete;
  Exclusive& operator=(const Exclusive&) = delete;

 private:
  Qpu* m_qpu;
};

void issue(WorkItem& item, std::initializer_list<DmaShape> round, std::uint64_t repeats,
           std::uint32_t loop) {
  item.qpu->dma(round, repeats, loop);
  item.async.dmas += round.size() * repeats;
  for (const DmaShape& shape : round) {
    item.async.moved += Bytes{shape.row_bytes} * shape.rows * repeats;
  }
}

void count_as_useful(WorkItem& item, std::uint64_t size) {
  if (item.async_depth == 0) item.run->useful += Bytes{size};
}

/// The widest piece, of up to 16 lanes of 4, 2 or 1 bytes, that divides the whole.
std::uint32_t dividing_chunk(std::uint64_t size) {
  for (std::uint32_t lanes = lane_count;; --lanes) {
    for (const std::uint32_t width : {4, 2, 1}) {
      if (size % (lanes * width) == 0) return lanes * width;
    }
  }
}

void transfer_through_vpm(WorkItem& item, Path path, Access access, std::uint32_t size) {
  const Exclusive exclusive(item);
  item.qpu->access_vpm(access);
  if (path == Path::vpm) return;
  const auto rows = static_cast<std::uint32_t>(divide_up(size, vpm_row_bytes));
  issue(item, {{access, rows, std::min(size, vpm_row_bytes)}}, 1, 0);
  count_as_useful(item, size);
}

/// Between memory and a register.
__attribute__((always_inline)) inline void transfer(WorkItem& item, const Target& target,
                                                    Access access, std::uint32_t size,
                                                    const Site* site) {
  const Path path = target.region.path;
  if (path == Path::tmu && access == Access::read) {
    item.qpu->load_through_tmu(target.address, size, site->lanes, site->is_queued);
  } else if (path == Path::registers) {
    item.qpu->execute(2);
  } else {
    transfer_through_vpm(item, path, access, size);
  }
}

void transfer_in_chunks(WorkItem& item, const Target& target, Access access, std::uint64_t size) {
  const std::uint32_t chunk = dividing_chunk(size);
  const Site site{.lanes = static_cast<std::uint32_t>(divide_up(chunk, 4))};
  for (std::uint32_t done = 0; done < size; done += chunk) {
    transfer(item, {target.region, target.data, target.address + done}, access, chunk, &site);
  }
}

/// Moves `rows` rows in blocks of at most `most`: into the VPM, out of it, or in and out again.
void move_rows(WorkItem& item, bool loads, bool stores, std::uint64_t rows, std::uint32_t row_bytes,
               std::uint32_t most) {
  const auto move = [&](std::uint32_t height, std::uint64_t blocks) {
    if (height == 0 || blocks == 0) return;
    const DmaShape in{Access::read, height, row_bytes};
    const DmaShape out{Access::write, height, row_bytes};
    const std::uint32_t loop = blocks > 1 ? copy_loop_instructions : 0;
    if (loads && stores) return issue(item, {in, out}, blocks, loop);
    issue(item, {loads ? in : out}, blocks, loop);
  };
  move(most, rows / most);
  move(static_cast<std::uint32_t>(rows % most), 1);
}

void charge_copy(WorkItem& item, const Site* site, const Target& to, const Target& from,
                 std::uint64_t size) {
  const bool loads = from.region.path != Path::vpm;
  const bool stores = to.region.path != Path::vpm;
  if (loads || stores) count_as_useful(item, size);
  if (loads && stores) {
    // Through one scratch row.
    const std::uint32_t chunk =
        site->has_constant_count ? dividing_chunk(size) : std::min(site->size, vpm_row_bytes);
    return issue(item, {{Access::read, 1, chunk}, {Access::write, 1, chunk}}, size / chunk,
                 site->has_constant_count ? unrolled_copy_instructions : copy_loop_instructions);
  }
  const auto row =
      static_cast<std::uint32_t>(std::min<std::uint64_t>((loads ? to : from).region.vpm_row, size));
  const std::uint64_t rows = divide_up(size, row);
  if (loads || stores) {
    return move_rows(item, loads, stores, rows, row,
                     most_rows(loads ? Access::read : Access::write));
  }
  for (std::uint64_t done = 0; done < rows; ++done) {
    item.qpu->access_vpm(Access::read);
    item.qpu->access_vpm(Access::write);
  }
}

}  // namespace

void* load(ItemState* state, const Site* site, DeviceAddress address) {
  WorkItem& item = arrive(state, site);
  const Target target = reach(item, site, Access::read, address, site->size, Bytes{site->size});
  transfer(item, target, Access::read, site->size, site);
  return target.data;
}

void* store(ItemState* state, const Site* site, DeviceAddress address) {
  WorkItem& item = arrive(state, site);
  const Target target = reach(item, site, Access::write, address, site->size, Bytes{site->size});
  transfer(item, target, Access::write, site->size, site);
  return target.data;
}

void* update(ItemState* state, const Site* site, DeviceAddress address) {
  WorkItem& item = arrive(state, site);
  const Target target = reach(item, site, Access::write, address, site->size, Bytes{site->size});
  target.region.read += Bytes{site->size};
  const Exclusive exclusive(item);
  transfer(item, target, Access::read, site->size, site);
  item.qpu->execute(1);
  transfer(item, target, Access::write, site->size, site);
  return target.data;
}

void fill(ItemState* state, const Site* site, DeviceAddress to, std::uint32_t byte,
          std::uint32_t size) {
  WorkItem& item = arrive(state, site);
  if (size == 0) return;
  const Target target = reach(item, site, Access::write, to, size, Bytes{size});
  transfer_in_chunks(item, target, Access::write, size);
  std::memset(target.data, static_cast<int>(byte), size);
}

/// Moves `count` elements, once `charge` has taken their time.
void move_elements(ItemState* state, const Site* site, DeviceAddress to, DeviceAddress from,
                   std::uint32_t count, auto charge) {
  WorkItem& item = arrive(state, site);
  const std::uint64_t size = std::uint64_t{count} * site->size;
  if (size == 0) return;
  const Target source = reach(item, site, Access::read, from, size, Bytes{size});
  const Target destination = reach(item, site, Access::write, to, size, Bytes{size});
  charge(item, site, destination, source, size);
  std::memmove(destination.data, source.data, size);
}

void charge_assignment(WorkItem& item, const Site* site, const Target& destination,
                       const Target& source, std::uint64_t size) {
  if (source.region.path == Path::registers || destination.region.path == Path::registers) {
    transfer_in_chunks(item, source, Access::read, size);
    transfer_in_chunks(item, destination, Access::write, size);
  } else {
    const Exclusive exclusive(item);
    charge_copy(item, site, destination, source, size);
  }
}

void assign(ItemState* state, const Site* site, DeviceAddress to, DeviceAddress from,
            std::uint32_t count) {
  move_elements(state, site, to, from, count, charge_assignment);
}

void copy(ItemState* state, const Site* site, DeviceAddress to, DeviceAddress from,
          std::uint32_t count) {
  move_elements(state, site, to, from, count, charge_copy);
}

void copy_2d(ItemState* state, const Site* site, DeviceAddress to, DeviceAddress from,
             std::uint32_t count, std::uint32_t to_stride, std::uint32_t from_stride) {
  WorkItem& item = arrive(state, site);
  if (count == 0) return;
  const std::uint64_t element = site->size;
  const Bytes size{count * element};
  const auto length = [&](std::uint64_t stride) {
    return std::min((count - 1) * stride + 1, std::uint64_t{1} << 32) * element;
  };
  const Target source = reach(item, site, Access::read, from, length(from_stride), size);
  const Target destination = reach(item, site, Access::write, to, length(to_stride), size);
  count_as_useful(item, size.count());

  const bool loads = source.region.path != Path::vpm;
  const bool stores = destination.region.path != Path::vpm;
  const bool is_dense = to_stride == 1 && from_stride == 1;
  std::uint32_t most = most_rows(loads ? Access::read : Access::write);
  if (loads && stores) most = std::min(most, item.run->code.free_vpm_rows);
  if (std::max(to_stride, from_stride) * element > longest_pitch) most = 1;
  if (loads && stores && is_dense) {
    move_rows(item, true, true, size.count() / vpm_row_bytes, vpm_row_bytes, most);
    const auto rest = static_cast<std::uint32_t>(size.count() % vpm_row_bytes);
    if (rest != 0) move_rows(item, true, true, 1, rest, 1);
  } else {
    move_rows(item, loads, stores, count, site->size, most);
  }

  if (is_dense) return static_cast<void>(std::memmove(destination.data, source.data, size.count()));
  for (std::uint64_t index = 0; index < count; ++index) {
    std::memmove(destination.data + index * to_stride * element,
                 source.data + index * from_stride * element, element);
  }
}

void begin_async(ItemState* state, const Site* site, std::uint32_t count) {
  WorkItem& item = arrive(state, site);
  if (item.async_depth++ != 0) return;
  const bool is_first = item.qpu->index() == 0;
  item.async = {.site = site,
                .requested = Bytes{is_first ? std::uint64_t{count} * site->size : 0},
                .group_calls = is_first ? 1U : 0U};
}

void end_async(ItemState* state, const Site* site) {
  WorkItem& item = arrive(state, site);
  if (--item.async_depth != 0) return;
  if (item.async.group_calls != 0 || item.async.copied != Bytes{}) item.run->add(item.async);
}

void lock(ItemState* state, const Site* site) {
  WorkItem& item = arrive(state, site);
  if (!item.qpu->holds_mutex()) item.locked_at = site;
  item.qpu->lock_mutex();
}

void unlock(ItemState* state, const Site* site) { arrive(state, site).qpu->unlock_mutex(); }

void barrier(ItemState* state, const Site* site) { arrive(state, site).meet(site); }

void check(ItemState* state, const Site* site) {
  WorkItem& item = arrive(state, site);
  if (item.qpu->clock - item.started > item.run->timeout) {
    item.qpu->stop({traces::FindingKind::hang,
                    item.describe(site) + ": is still in a loop after vc4.timeout_ms"});
  }
  item.qpu->give_way();
  item.next_check = item.qpu->clock + clocks_between_checks;
}

void unreachable(ItemState* state, const Site* site) {
  const WorkItem& item = arrive(state, site);
  item.qpu->stop(model::DeviceError::fault(item.describe(site) +
                                           ": reaches code whose behaviour is undefined"));
}

std::int32_t print(ItemState* state, const Site* site, DeviceAddress format,
                   const std::uint64_t* words, std::uint32_t count) {
  WorkItem& item = arrive(state, site);
  const auto text_at = [&](std::uint64_t address) {
    std::string text;
    for (auto at = static_cast<DeviceAddress>(address);; ++at) {
      const auto letter = static_cast<char>(*reach(item, site, Access::read, at, 1, {}).data);
      if (letter == '\0') return text;
      text += letter;
    }
  };
  const std::optional<std::string> text = format_printf(text_at(format), {words, count}, text_at);
  if (text) item.run->printed += *text;
  return text ? 0 : -1;
}

}  // namespace copysim::opencl::device_calls
