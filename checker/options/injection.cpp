#include "checker/options/injection.h"

#include <fmt/core.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>
#include <optional>

#include "common/input_error.h"

namespace copysim::checker {
namespace {

/// The number that, between those two, is all of `text`.
template <class Number>
std::optional<Number> number_in(std::string_view text, std::string_view prefix = "",
                                std::string_view suffix = "") {
  if (!text.starts_with(prefix)) return std::nullopt;
  Number number{};
  const auto [rest, error] = std::from_chars(text.begin() + prefix.size(), text.end(), number);
  if (error != std::errc{} || std::string_view{rest, text.end()} != suffix) return std::nullopt;
  return number;
}

/// Removes and returns what precedes the separator, or else everything.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

}  // namespace

Injection Injection::parse(const std::string& text) {
  const auto need = [&](bool holds, std::string_view rule) {
    if (!holds) throw InputError(fmt::format("--inject {}: {}", text, rule));
  };
  const auto share_in = [&](std::string_view word) {
    const double percent = number_in<double>(word, "", "%").value_or(0);
    need(percent >= 0.001 && percent <= 100, "a share is from 0.001% to 100%");
    return percent / 100;
  };

  const std::string lower = boost::to_lower_copy(text);
  std::string_view when = lower;
  std::string_view what = take_until(when, '@');
  const std::optional<Fault> fault = enum_named<Fault>(take_until(what, ':'));
  need(fault && (fault == Fault::link || what.empty()),
       "the fault is allocation, lock, submission, completion or link:gpuN:SHARE%");

  Injection injection{.fault = *fault};
  if (fault == Fault::link) {
    const auto gpu = number_in<std::uint32_t>(take_until(what, ':'), "gpu");
    need(gpu.has_value(), "a link is named by its GPU, as in link:gpu0:25%@1");
    injection.gpu = *gpu;
    injection.share = share_in(what);
  }
  if (when.ends_with('%')) {
    injection.chance = share_in(when);
  } else {
    injection.nth = number_in<std::uint64_t>(when).value_or(0);
    need(injection.nth != 0, "it ends in @N for the Nth call, from 1, or in @SHARE% for a chance");
  }
  return injection;
}

}  // namespace copysim::checker
