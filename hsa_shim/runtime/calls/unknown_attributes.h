#pragma once

#include <fmt/core.h>

#include "hsa_shim/runtime/runtime.h"

namespace copysim::hsa {

/// Attribute numbers that ROCr answers, or that AMD gives out next. HSA's own are a closed list.
struct AttributeRange {
  std::uint32_t first = 0;
  std::uint32_t last = 0;
};

/// Fails a `get_info` call as ROCr fails an invalid one. If real ROCr may have an answer, that is a
/// finding too, since the program would have taken another path there.
[[noreturn]] inline void refuse_attribute(Runtime& runtime, std::string_view call,
                                          std::uint32_t attribute,
                                          std::initializer_list<AttributeRange> unknown) {
  for (const auto [first, last] : unknown) {
    if (attribute < first || attribute > last) continue;
    runtime.session.report_unsupported(
        fmt::format("{}: copysim does not know attribute {:#x}", call, attribute));
  }
  throw StatusError{HSA_STATUS_ERROR_INVALID_ARGUMENT};
}

}  // namespace copysim::hsa
