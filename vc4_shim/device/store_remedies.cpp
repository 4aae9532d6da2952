// Advice on stores to neighbouring addresses, which VC4C never merges.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "vc4_shim/device/remedies.h"

namespace copysim::opencl {
namespace {

/// A vector is built in an unrolled loop. Each round then saves the counter, the test, the branch
/// and the address, and takes two instructions to fill its lane.
constexpr model::vc4::Clocks saved_by_unrolling = (10 - 2) * model::vc4::clocks_per_instruction;

/// What gathering a script's stores did.
struct Gathered {
  std::set<const Site*> sites;
  std::uint32_t narrowest = model::vc4::vpm_row_bytes;
  std::uint32_t widest = 0;
  bool is_in_loop = false;
};

bool is_plain_store(const RecordedStep& step, std::uint32_t memory) {
  const bool is_one_element = step.kind == StepKind::assign && step.size == step.element &&
                              step.from != Path::vpm && step.padding == 0;
  return (step.kind == StepKind::store || is_one_element) && step.async == nullptr &&
         step.to == Path::dma && step.site->destination == memory;
}

bool continues(const Step& vector, const Step& next) {
  const std::uint32_t lane = next.size / next.site->lanes;
  return vector.kind == next.kind && vector.site->size == next.size &&
         vector.size + next.size <=
             std::min(model::vc4::lane_count * lane, model::vc4::vpm_row_bytes) &&
         (next.kind == StepKind::store || next.from_address == vector.from_address + vector.size);
}

/// Joins each store to the one that ends where it begins, within a group and between barriers.
void gather(Script& script, std::uint32_t memory, Gathered& gathered) {
  std::map<DeviceAddress, Step*> by_end;
  for (RecordedStep& step : script) {
    if (step.kind == StepKind::barrier || step.site->ends_group) by_end.clear();
    if (!is_plain_store(step, memory)) continue;
    Step* vector = &step;
    if (const auto last = by_end.extract(step.to_address);
        last && continues(*last.mapped(), step)) {
      vector = last.mapped();
      vector->element = vector->size += step.size;
      step.kind = StepKind::none;
      if (step.site == vector->site) {
        step.lead -= std::min(step.lead, saved_by_unrolling);
        gathered.is_in_loop = true;
      }
      gathered.sites.insert({vector->site, step.site});
      gathered.narrowest = std::min(gathered.narrowest, step.size);
      gathered.widest = std::max(gathered.widest, vector->size);
    }
    by_end[vector->to_address + vector->size] = vector;
  }
}

Gathered gather_all(std::vector<Script>& scripts, std::uint32_t memory) {
  Gathered gathered;
  for (Script& script : scripts) gather(script, memory, gathered);
  return gathered;
}

}  // namespace

void add_store_remedies(const KernelRun& run, std::vector<Remedy>& remedies) {
  std::set<std::uint32_t> stored;
  for (const Site& site : run.code.sites) {
    const bool stores = site.kind == StepKind::store || site.kind == StepKind::assign;
    if (stores && site.destination != unknown_memory) stored.insert(site.destination);
  }
  for (const std::uint32_t memory : stored) {
    std::vector<Script> trial = run.sample.scripts;
    const Gathered gathered = gather_all(trial, memory);
    if (gathered.sites.empty()) continue;
    remedies.push_back(
        {checker::Rule::scalar_stores, gathered.sites,
         fmt::format("a work-item stores to neighbouring addresses of {} {} bytes at a time, each "
                     "with a DMA of its own",
                     run.code.describe_memory(memory), gathered.narrowest),
         fmt::format("{} vectors of {} bytes",
                     gathered.is_in_loop ? "unrolling the loop to store" : "storing",
                     gathered.widest),
         [memory](std::vector<Script>& scripts) { gather_all(scripts, memory); }});
  }
}

}  // namespace copysim::opencl
