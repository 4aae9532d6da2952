// Advice on how a group's work-items share the work: repeated copies, and needless barriers.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "vc4_shim/device/remedies.h"

namespace copysim::opencl {
namespace {

using checker::Rule;

std::string describe_group(const Range& range) {
  std::string shape = fmt::format("{}", range.group_size[0]);
  if (range.group_size[0] == range.items_in_group()) return shape + "-item";
  for (std::size_t dimension = 1; dimension < range.dimensions; ++dimension) {
    shape += fmt::format("x{}", range.group_size[dimension]);
  }
  return shape;
}

/// Leaves each copy to the first work-item that made it.
void copy_once(std::vector<Script>& scripts, const std::set<const Site*>& copies) {
  std::map<const Site*, const Script*> makers;
  for (Script& script : scripts) {
    std::erase_if(script, [&](const RecordedStep& step) {
      return step.kind != StepKind::barrier && copies.contains(step.async) &&
             makers.try_emplace(step.async, &script).first->second != &script;
    });
  }
}

void advise_one_copier(const KernelRun& run, bool is_strided, std::vector<Remedy>& remedies) {
  std::set<const Site*> sites;
  std::uint64_t copiers = 0;
  for (const AsyncCopy& copy : run.async_copies()) {
    if (copy.site->is_strided != is_strided || copy.requested == Bytes{}) continue;
    const std::uint64_t times = copy.copied.count() / copy.requested.count();
    // Work-items that each copy only a part cannot leave it to one of them.
    if (times < 2 || copy.copying_calls > times * copy.group_calls) continue;
    sites.insert(copy.site);
    copiers = std::max(copiers, times);
  }
  if (sites.empty()) return;
  remedies.push_back(
      {Rule::repeated_copy, sites,
       fmt::format("async_work_group_{}copy runs on {} {} work-items of a {} group, which copies "
                   "the same data {} times",
                   is_strided ? "strided_" : "",
                   copiers == run.items.size() ? "all" : fmt::format("{} of the", copiers),
                   run.items.size(), describe_group(run.range), copiers),
       fmt::format("one work-item is enough, and {}",
                   is_strided ? "a loop in the first" : "a group of one row"),
       [sites](std::vector<Script>& scripts) { copy_once(scripts, sites); }});
}

void skip_barriers(Script& script, const auto& is_skipped) {
  for (Step& step : script) {
    if (step.kind == StepKind::barrier && is_skipped(step.site)) step.kind = StepKind::none;
  }
}

void advise_fewer_barriers(const KernelRun& run, std::vector<Remedy>& remedies) {
  std::set<const Site*> sites;
  for (const Site& site : run.code.sites) {
    if (site.is_needless && run.use_of(site).work != 0) sites.insert(&site);
  }
  if (sites.empty()) return;
  remedies.push_back(
      {Rule::needless_barriers, sites,
       "no memory is accessed between this barrier and the one before it, or the kernel's end "
       "(VC4CL's wait_group_events is a barrier too)",
       "one barrier fewer there", [sites](std::vector<Script>& scripts) {
         for (Script& script : scripts) {
           skip_barriers(script, [&](const Site* site) { return sites.contains(site); });
         }
       }});
}

void advise_one_work_item(const KernelRun& run, std::vector<Remedy>& remedies) {
  const std::span others = std::span{run.items}.subspan(1);
  if (others.empty() || std::ranges::any_of(others, &WorkItem::has_written)) return;
  std::set<const Site*> sites;
  for (const Site& site : run.code.sites) {
    if (site.kind == StepKind::barrier && run.use_of(site).work != 0) sites.insert(&site);
  }
  if (sites.empty()) return;
  remedies.push_back(
      {Rule::needless_barriers, sites,
       fmt::format("only the first of {} work-items writes memory, but it must meet the others at "
                   "each barrier",
                   run.items.size()),
       "groups of one, with reqd_work_group_size(1, 1, 1),", [](std::vector<Script>& scripts) {
         scripts.resize(1);
         skip_barriers(scripts.front(), [](const Site* /*site*/) { return true; });
       }});
}

}  // namespace

void add_group_remedies(const KernelRun& run, std::vector<Remedy>& remedies) {
  for (const bool is_strided : {false, true}) advise_one_copier(run, is_strided, remedies);
  advise_fewer_barriers(run, remedies);
  advise_one_work_item(run, remedies);
}

}  // namespace copysim::opencl
