#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "vc4_shim/device/kernel_finding.h"
#include "vc4_shim/device/range.h"
#include "vc4_shim/races/shadow_memory.h"

namespace copysim::opencl {

/// Two accesses that nothing orders.
struct Race {
  checker::Rule rule{};
  Accessor earlier;
  bool earlier_writes = false;
  Accessor later;
  bool later_writes = false;
  std::uint32_t memory = 0;  ///< Its number.
  std::uint32_t offset = 0;
  bool is_harmless = false;  ///< With VC4CL.
};

/// Puts the mistakes of one launch into words, once for each rule and set of lines.
class RaceReports {
 public:
  RaceReports(const KernelCode& code, const Range& range);

  [[nodiscard]] std::size_t line_count() const { return m_lines.size() - 1; }
  [[nodiscard]] Accessor accessor(std::uint32_t item, const Site& site) const {
    return {static_cast<std::uint16_t>(item), m_line_of_site[site.index]};
  }

  void race(const Race& race);
  void never_awaited(const Site& copy);
  /// `reached` has a bit for each work-item.
  void partial_copy(const Site& copy, std::uint32_t reached);
  /// Of an async copy, a wait or a barrier.
  void other_arguments(checker::Rule rule, const Site& site, std::uint32_t first,
                       std::uint32_t second);
  void other_barrier(const Site& site, std::uint32_t first, const Site& other,
                     std::uint32_t second);

  [[nodiscard]] std::vector<KernelFinding> findings() const;

 private:
  struct Report {
    std::string text;
    bool is_harmless = false;
  };

  /// A harmful case takes the place of a harmless one.
  void add(checker::Rule rule, std::uint16_t line, std::uint16_t other_line, bool is_harmless,
           const auto& make_text);
  [[nodiscard]] std::string describe(std::uint32_t item) const;

  const KernelCode& m_code;
  const Range& m_range;
  std::vector<SourceLine> m_lines{1};
  std::vector<std::uint16_t> m_line_of_site;
  std::map<std::tuple<checker::Rule, std::uint16_t, std::uint16_t>, Report> m_reports;
};

}  // namespace copysim::opencl
