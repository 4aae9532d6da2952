#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

/// Times a program, a trace or the bench at many settings.
namespace copysim::sweep {

inline constexpr std::size_t most_points = 100'000;

inline const std::string size_axis = "size";
inline const std::string direction_axis = "direction";
inline const std::string mode_axis = "engine.mode";

/// Something to vary. Sizes are kept in bytes.
struct Axis {
  std::string name;
  std::vector<std::string> values;
};

/// A value for each axis, by its name.
using Point = std::map<std::string, std::string>;

/// `text` is NAME=VALUES. Throws InputError.
Axis parse_axis(const std::string& text);

/// Every combination, with the last axis changing fastest. Throws InputError above `most_points`.
std::vector<Point> grid_of(std::span<const Axis> axes);

/// As a user would type it: a size gets its K, M or G.
std::string display(const std::string& axis, const std::string& value);
/// "size=4M direction=h2d".
std::string display(const Point& point);

}  // namespace copysim::sweep
