#include "cli/sweep/axis.h"

#include <fmt/format.h>

#include <CLI/Error.hpp>
#include <CLI/Validators.hpp>
#include <algorithm>
#include <charconv>
#include <set>

#include "common/input_error.h"

namespace copysim::sweep {
namespace {

bool holds_sizes(const std::string& axis) {
  return axis == size_axis || (axis.starts_with("engine.") && axis != mode_axis);
}

[[noreturn]] void refuse_size() {
  throw InputError(
      fmt::format("a sweep has at most {} points, and this one has more", most_points));
}

std::uint64_t parse_number(const std::string& text) {
  std::string digits = text;
  try {
    if (!CLI::AsSizeValue(false)(digits).empty()) digits.clear();
  } catch (const CLI::ValidationError&) {
    digits.clear();
  }
  std::uint64_t number = 0;
  const auto [rest, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc{} || rest != digits.data() + digits.size() || text.starts_with('-')) {
    throw InputError(fmt::format(
        "--vary: '{}' is too large for 64 bits, or is not a whole number with or without K, M or G",
        text));
  }
  return number;
}

/// FIRST..LAST doubles. :xFACTOR or :+STEP may follow.
void append_range(const std::string& text, std::vector<std::string>& values) {
  const std::size_t dots = text.find("..");
  const std::size_t colon = std::min(text.find(':', dots), text.size());
  const std::string step = colon == text.size() ? "x2" : text.substr(colon + 1);
  const std::uint64_t first = parse_number(text.substr(0, dots));
  const std::uint64_t last = parse_number(text.substr(dots + 2, colon - dots - 2));
  const bool multiplies = step.starts_with('x');
  const std::uint64_t amount =
      multiplies || step.starts_with('+') ? parse_number(step.substr(1)) : 0;
  if (first > last || amount < (multiplies ? 2 : 1) || (multiplies && first == 0)) {
    throw InputError(
        fmt::format("'{}' does not rise, as 1K..4M, 1K..4M:x4 and 0..100:+25 do", text));
  }
  for (std::uint64_t value = first;; value = multiplies ? value * amount : value + amount) {
    if (values.size() == most_points) refuse_size();
    values.push_back(std::to_string(value));
    if (multiplies ? value > last / amount : last - value < amount) return;
  }
}

}  // namespace

Axis parse_axis(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == text.size()) {
    throw InputError(fmt::format("--vary takes NAME=VALUES, not '{}'", text));
  }
  Axis axis{text.substr(0, equals)};
  for (const std::string& typed : CLI::detail::split(text.substr(equals + 1), ',')) {
    const std::string item = CLI::detail::trim_copy(typed);
    const bool starts_with_digit = !item.empty() && item.front() >= '0' && item.front() <= '9';
    if (starts_with_digit && item.find("..") != std::string::npos) {
      append_range(item, axis.values);
    } else {
      axis.values.push_back(holds_sizes(axis.name) ? std::to_string(parse_number(item)) : item);
    }
  }
  std::set<std::string> seen;
  std::erase_if(axis.values, [&](const std::string& value) { return !seen.insert(value).second; });
  if (axis.name == size_axis) {
    std::ranges::sort(axis.values, {}, [](const std::string& value) { return std::stoull(value); });
  }
  return axis;
}

std::vector<Point> grid_of(std::span<const Axis> axes) {
  std::size_t count = 1;
  for (const Axis& axis : axes) {
    count *= axis.values.size();
    if (count > most_points) refuse_size();
  }
  std::vector<Point> points(count);
  std::size_t stride = count;
  for (const Axis& axis : axes) {
    stride /= axis.values.size();
    for (std::size_t index = 0; index < count; ++index) {
      points[index][axis.name] = axis.values[index / stride % axis.values.size()];
    }
  }
  return points;
}

std::string display(const std::string& axis, const std::string& value) {
  if (!holds_sizes(axis)) return value;
  std::uint64_t size = std::stoull(value);
  std::string unit;
  for (const char larger : {'K', 'M', 'G'}) {
    if (size == 0 || size % 1024 != 0) break;
    size /= 1024;
    unit = larger;
  }
  return std::to_string(size) + unit;
}

std::string display(const Point& point) {
  std::vector<std::string> parts;
  for (const auto& [axis, value] : point) parts.push_back(axis + '=' + display(axis, value));
  return fmt::to_string(fmt::join(parts, " "));
}

}  // namespace copysim::sweep
