#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

namespace copysim::opencl {

/// OpenCL C's printf, with its vector conversions. `words` has one for each lane of each argument:
/// an integer, or the bits of a double. Nothing if the format is wrong or wants more of them.
std::optional<std::string> format_printf(const std::string& format,
                                         std::span<const std::uint64_t> words,
                                         const std::function<std::string(std::uint64_t)>& text_at);

}  // namespace copysim::opencl
