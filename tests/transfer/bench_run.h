#pragma once

#include <map>
#include <sstream>

#include "tests/support/command.h"

namespace copysim::testing {

inline Words split(const std::string& text, char separator) {
  Words parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

using Row = std::map<std::string, std::string>;

/// A finished `copysim bench ARGUMENTS`, with the rows of its CSV file.
struct Bench : Copysim {
  explicit Bench(const std::string& arguments, const Words& environment = {})
      : Copysim(split("bench " + arguments, ' '), environment) {
    const Words lines = split(read_file(result("bench.csv")), '\n');
    for (std::size_t line = 1; line < lines.size(); ++line) {
      const Words cells = split(lines[line], ',');
      Row& row = rows.emplace_back();
      for (const std::string& name : split(lines[0], ',')) row.emplace(name, cells.at(row.size()));
    }
  }

  [[nodiscard]] std::filesystem::path result(std::string_view name) const {
    return folder / "copysim-out" / name;
  }

  /// One column of the first row of an operation and size that also has the cells of `wanted`.
  [[nodiscard]] double value(const std::string& column, const std::string& operation,
                             std::size_t bytes, Row wanted = {}) const {
    wanted["operation"] = operation;
    wanted["bytes"] = std::to_string(bytes);
    for (const Row& row : rows) {
      if (std::ranges::includes(row, wanted)) return std::stod(row.at(column));
    }
    throw std::out_of_range("no row for " + operation + " of " + wanted["bytes"] + " bytes\n" +
                            err);
  }

  [[nodiscard]] double us(const std::string& operation, std::size_t bytes,
                          const Row& wanted = {}) const {
    return value("us", operation, bytes, wanted);
  }

  std::vector<Row> rows;
};

constexpr std::size_t kib = 1024;
constexpr std::size_t mib = 1024 * kib;

}  // namespace copysim::testing
