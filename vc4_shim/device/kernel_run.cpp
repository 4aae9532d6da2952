#include "vc4_shim/device/kernel_run.h"

#include <fmt/core.h>

#include <algorithm>

namespace copysim::opencl {
namespace {

using model::vc4::Qpu;

/// Reading the uniforms again, counting the group, and branching back. Fitted to the empty kernel
/// in VC4C's commit e817b2e.
constexpr std::uint32_t group_loop_instructions = 20;
/// Below this, a DMA is mostly overhead.
constexpr Bytes narrow_dma = 16_B;
/// A copy with fewer DMAs than this is not worth a word.
constexpr std::uint64_t many_dmas = 32;

}  // namespace

std::string WorkItem::describe(const Site* site) const {
  const auto id = [this](std::size_t dimension) {
    return values[item_global_offset + dimension] + values[item_local_id + dimension] +
           values[item_group_id + dimension] * values[item_local_size + dimension];
  };
  return fmt::format("kernel '{}', work-item ({}, {}, {}), {}", run->code.signature.name, id(0),
                     id(1), id(2), site->place);
}

// As VC4C does it: the first item collects the others, and then each releases the next.
void WorkItem::meet(const Site* site) {
  const auto count = static_cast<std::uint32_t>(run->items.size());
  if (count == 1) return;
  const std::uint32_t index = qpu->index();
  waits_at = site;
  qpu->execute(model::vc4::branch_instructions);
  if (index == 0) {
    qpu->lower_semaphore(0, count - 1);
    for (const WorkItem& other : run->items) {
      if ((other.waits_at == nullptr) == (site == nullptr)) continue;
      qpu->stop({traces::FindingKind::hang, run->describe_hang()});
    }
  } else {
    qpu->raise_semaphore(0);
    qpu->lower_semaphore(index);
  }
  if (index + 1 < count) qpu->raise_semaphore(index + 1);
  waits_at = nullptr;
}

KernelRun::KernelRun(const KernelCode& kernel, std::vector<Argument> arguments, const Range& shape,
                     const machine::Machine& machine)
    : code(kernel),
      range(shape),
      timeout(model::vc4::Clocks{machine.vc4.timeout_ms} * machine.gpu.clock_mhz * 1000),
      memory(code, std::move(arguments), range.items_in_group()),
      items(range.items_in_group()) {
  for (std::uint32_t index = 0; index < items.size(); ++index) {
    WorkItem& item = items[index];
    item.run = this;
    item.arguments = memory.argument_slots();
    item.values[item_dimensions] = range.dimensions;
    std::uint32_t rest = index;
    for (std::size_t dimension = 0; dimension < 3; ++dimension) {
      item.values[item_local_id + dimension] = rest % range.group_size[dimension];
      rest /= range.group_size[dimension];
      item.values[item_local_size + dimension] = range.group_size[dimension];
      item.values[item_group_count + dimension] = range.group_count[dimension];
      item.values[item_global_offset + dimension] = range.offset[dimension];
    }
  }
}

model::vc4::Job KernelRun::job() {
  return {.qpus = range.items_in_group(),
          .program = [this](Qpu& qpu) { run_groups(qpu); },
          .describe_hang = [this] { return describe_hang(); }};
}

void KernelRun::run_groups(Qpu& qpu) {
  WorkItem& item = items[qpu.index()];
  item.qpu = &qpu;
  item.clock = &qpu.clock;
  const bool shares_memory =
      code.local_bytes != 0 ||
      std::ranges::count(code.signature.parameters, Parameter::Kind::local, &Parameter::kind) != 0;

  std::uint32_t* group = &item.values[item_group_id];
  for (std::uint64_t left = range.groups(); left > 0; --left) {
    qpu.execute(group_loop_instructions);
    item.started = qpu.clock;
    code.entry(&item);
    if (left == 1) return;
    if (shares_memory || code.has_barrier) item.meet(nullptr);
    for (std::size_t dimension = 0; ++group[dimension] == range.group_count[dimension];) {
      group[dimension++] = 0;
    }
  }
}

std::string KernelRun::describe_hang() const {
  for (const WorkItem& item : items) {
    if (!item.qpu->holds_mutex()) continue;
    return item.describe(item.locked_at) + ": takes the mutex, and never releases it";
  }
  const auto is_at_barrier = [](const WorkItem& item) { return item.waits_at != nullptr; };
  const WorkItem& first = *std::ranges::find_if(items, is_at_barrier);
  return fmt::format("{}: waits at a barrier that only {} of the group's {} work-items reach",
                     first.describe(first.waits_at), std::ranges::count_if(items, is_at_barrier),
                     items.size());
}

void KernelRun::add(const AsyncCopy& call) {
  auto total = std::ranges::find(m_copies, call.site, &AsyncCopy::site);
  if (total == m_copies.end()) total = m_copies.insert(total, {.site = call.site});
  total->requested += call.requested;
  total->copied += call.copied;
  total->group_calls += call.group_calls;
  total->copying_calls += call.copied != Bytes{} ? 1 : 0;
  total->dmas += call.dmas;
  total->moved += call.moved;
  useful += call.requested;
}

std::vector<std::string> KernelRun::advice() const {
  std::string shape = fmt::format("{}", range.group_size[0]);
  for (std::size_t dimension = 1; dimension < range.dimensions; ++dimension) {
    shape += fmt::format("x{}", range.group_size[dimension]);
  }

  std::vector<std::string> all;
  for (const AsyncCopy& copy : m_copies) {
    if (copy.requested == Bytes{}) continue;
    const std::string subject =
        fmt::format("kernel '{}', {}: async_work_group_{}copy", code.signature.name,
                    copy.site->place, copy.site->is_strided ? "strided_" : "");
    const double times = copy.copied.as_double() / copy.requested.as_double();
    if (copy.copied > copy.requested) {
      const std::uint64_t copiers = copy.copying_calls / copy.group_calls;
      all.push_back(fmt::format(
          "{} runs on {} {} work-items of a {} group, which copies the same data {:.3g} times; "
          "one work-item is enough",
          subject, copiers == items.size() ? "all" : fmt::format("{} of the", copiers),
          items.size(), range.dimensions == 1 ? shape + "-item" : shape, times));
    }
    if (copy.dmas >= many_dmas * copy.copying_calls && copy.moved < narrow_dma * copy.dmas) {
      all.push_back(
          fmt::format("{} moves {} bytes in each DMA, where one row holds {}; {} would need fewer",
                      subject, copy.moved.count() / copy.dmas, model::vc4::vpm_row_bytes,
                      copy.site->is_strided ? "wider vectors or a strided DMA"
                                            : "wider vectors or a constant count of whole rows"));
    }
  }
  return all;
}

}  // namespace copysim::opencl
