#include "vc4_shim/device/printf_format.h"

#include <fmt/printf.h>

#include <bit>
#include <regex>

namespace copysim::opencl {
namespace {

/// `layout` is a percent sign with flags, width and precision.
std::string format_lane(const std::string& layout, const std::string& length, char conversion,
                        std::uint64_t word) {
  if (std::string_view{"aAeEfFgG"}.find(conversion) != std::string_view::npos) {
    return fmt::sprintf(layout + conversion, std::bit_cast<double>(word));
  }
  if (conversion == 'c') return fmt::sprintf(layout + 'c', static_cast<char>(word));
  if (conversion == 'p') return fmt::sprintf("%#x", static_cast<std::uint32_t>(word));
  // fmt narrows the word to the length's type.
  return length == "l" ? fmt::sprintf(layout + "ll" + conversion, word)
                       : fmt::sprintf(layout + (length == "hl" ? "" : length) + conversion,
                                      static_cast<std::uint32_t>(word));
}

}  // namespace

std::optional<std::string> format_printf(const std::string& format,
                                         std::span<const std::uint64_t> words,
                                         const std::function<std::string(std::uint64_t)>& text_at) {
  static const std::regex specifier(
      R"((%[-+ #0]*\d{0,4}(?:\.\d{0,4})?)(?:v(2|3|4|8|16))?(hh|hl|h|l)?([diouxXaAeEfFgGcsp%]))");
  std::string text;
  for (auto next = format.begin(); next != format.end();) {
    if (*next != '%') {
      text += *next++;
      continue;
    }
    std::smatch parts;
    if (!std::regex_search(next, format.end(), parts, specifier,
                           std::regex_constants::match_continuous)) {
      return std::nullopt;
    }
    next = parts[0].second;
    const char conversion = *parts[4].first;
    if (conversion == '%') {
      text += '%';
      continue;
    }
    const std::size_t lanes = parts[2].matched ? std::stoul(parts[2]) : 1;
    if (words.size() < lanes) return std::nullopt;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      if (lane != 0) text += ',';
      text += conversion == 's' ? fmt::sprintf(parts.str(1) + 's', text_at(words[lane]))
                                : format_lane(parts[1], parts[3], conversion, words[lane]);
    }
    words = words.subspan(lanes);
  }
  return text;
}

}  // namespace copysim::opencl
