#include "vc4_shim/races/race_reports.h"

#include <fmt/core.h>

#include <bit>

namespace copysim::opencl {

using checker::Rule;

RaceReports::RaceReports(const KernelCode& code, const Range& range)
    : m_code(code), m_range(range) {
  std::map<SourceLine, std::uint16_t> numbers;
  for (const Site& site : code.sites) {
    const auto [entry, is_new] = numbers.try_emplace(site.line, m_lines.size());
    if (is_new) m_lines.push_back(site.line);
    m_line_of_site.push_back(entry->second);
  }
}

void RaceReports::add(Rule rule, std::uint16_t line, std::uint16_t other_line, bool is_harmless,
                      const auto& make_text) {
  const auto [entry, is_new] =
      m_reports.try_emplace({rule, std::min(line, other_line), std::max(line, other_line)});
  if (is_new || (entry->second.is_harmless && !is_harmless)) {
    entry->second = {make_text(), is_harmless};
  }
}

std::string RaceReports::describe(std::uint32_t item) const {
  if (item == Accessor::async_copy) return "the async copy";
  const auto values = m_range.first_values(item);
  return fmt::format("local work-item ({}, {}, {})", values[item_local_id],
                     values[item_local_id + 1], values[item_local_id + 2]);
}

void RaceReports::race(const Race& race) {
  add(race.rule, race.earlier.line, race.later.line, race.is_harmless, [&] {
    const auto verb = [](bool writes) { return writes ? "writes" : "reads"; };
    const std::string access = fmt::format("{} at {} {} offset {} of {}", describe(race.later.item),
                                           m_lines[race.later.line].text(), verb(race.later_writes),
                                           race.offset, m_code.describe_memory(race.memory));
    const std::string other =
        fmt::format("{} at {} {}",
                    race.rule == Rule::group_race ? "another group" : describe(race.earlier.item),
                    m_lines[race.earlier.line].text(), verb(race.earlier_writes));
    if (race.rule == Rule::group_race) {
      return fmt::format("{}, which {}; nothing orders the groups of a launch", access, other);
    }
    if (race.rule == Rule::missing_wait) {
      return fmt::format("{}, which {}; call wait_group_events for that copy first", access, other);
    }
    return fmt::format("{}, which {}; put barrier(CLK_{}_MEM_FENCE) between them", access, other,
                       m_code.memory_uses[race.memory].is_local ? "LOCAL" : "GLOBAL");
  });
}

void RaceReports::never_awaited(const Site& copy) {
  const std::uint16_t line = m_line_of_site[copy.index];
  add(Rule::missing_wait, line, line, true,
      [] { return "the kernel ends with no wait_group_events for this async copy"; });
}

void RaceReports::partial_copy(const Site& copy, std::uint32_t reached) {
  // VC4CL leaves a plain copy to the start of each row, and repeats a strided one in all.
  bool is_made = copy.is_strided;
  for (std::uint32_t item = 0; item < m_range.items_in_group(); item += m_range.group_size[0]) {
    is_made |= (reached >> item & 1) != 0;
  }
  const std::uint16_t line = m_line_of_site[copy.index];
  add(Rule::divergent_copy, line, line, is_made, [&] {
    return fmt::format(
        "only {} of the group's {} work-items reach this async copy, but all must{}",
        std::popcount(reached), m_range.items_in_group(),
        is_made ? "" : ". VC4CL copies nothing, since none of them has a local id of 0");
  });
}

void RaceReports::other_arguments(Rule rule, const Site& site, std::uint32_t first,
                                  std::uint32_t second) {
  const std::uint16_t line = m_line_of_site[site.index];
  add(rule, line, line, false, [&] {
    return fmt::format("{} and {} give this {} different arguments, but all must give the same",
                       describe(first), describe(second),
                       rule == Rule::divergent_copy ? "async copy" : "barrier or wait");
  });
}

void RaceReports::other_barrier(const Site& site, std::uint32_t first, const Site& other,
                                std::uint32_t second) {
  add(Rule::divergent_barrier, m_line_of_site[site.index], m_line_of_site[other.index], false, [&] {
    return fmt::format(
        "{} waits at {} while {} waits at another barrier, at {}; all must reach "
        "the same one",
        describe(first), site.line.text(), describe(second), other.line.text());
  });
}

std::vector<KernelFinding> RaceReports::findings() const {
  std::vector<KernelFinding> all;
  for (const auto& [key, report] : m_reports) {
    const auto [rule, line, other_line] = key;
    all.push_back(
        {.rule = rule, .lines = {m_lines[line], m_lines[other_line]}, .text = report.text});
    if (!report.is_harmless) continue;
    all.back().subject = "harmless";
    all.back().text += rule == Rule::item_race
                           ? ". That happens to be harmless with VC4CL, where any barrier "
                             "orders all memory"
                           : ". That happens to be harmless with VC4CL's blocking copies";
  }
  return all;
}

}  // namespace copysim::opencl
