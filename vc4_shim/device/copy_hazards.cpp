#include "vc4_shim/device/copy_hazards.h"

#include <fmt/core.h>

namespace copysim::opencl {

std::optional<KernelFinding> hazard_of(const Step& copy) {
  using checker::Rule;
  const auto finding = [&](Rule rule, const std::string& mistake, const char* evidence) {
    return KernelFinding{
        rule,
        {copy.site->line},
        fmt::format("{}. That was {}, not on a Pi. Here the data is right", mistake, evidence)};
  };
  constexpr const char* emulated = "seen in VC4C's emulator";

  constexpr std::uint32_t most = model::vc4::most_rows(events::Access::read);
  if (copy.from != Path::vpm && copy.to == Path::vpm && copy.size > most * copy.vpm_row) {
    const std::uint32_t rows = (copy.size - 1) / copy.vpm_row + 1;
    return finding(Rule::vpm_rows,
                   fmt::format("VC4C would load only {} of the {} elements that are copied into "
                               "the VPM; copy at most {} at a time",
                               (rows - 1) % most + 1, rows, most),
                   emulated);
  }
  if (copy.padding == 0 || copy.size == copy.element || copy.to == Path::vpm) return std::nullopt;
  if (copy.from == Path::vpm) {
    return finding(Rule::packed_vectors,
                   "VC4C would store the 3-vectors that are copied out of the VPM without their "
                   "padding, so all but the first land too early; use 4-vectors",
                   emulated);
  }
  if (!copy.has_literal_count) return std::nullopt;
  return finding(Rule::packed_vectors,
                 "VC4C would leave out the last quarter of a literal count of 3-vectors; use "
                 "4-vectors",
                 "read in VC4C's source");
}

}  // namespace copysim::opencl
