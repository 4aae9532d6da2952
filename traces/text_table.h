#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

namespace copysim::traces {

using TextRow = std::vector<std::string>;

/// The rows in columns. The first `text_columns` are set to the left, and the rest to the right.
inline std::string aligned(const std::vector<TextRow>& rows, std::size_t text_columns) {
  std::vector<std::size_t> widths;
  for (const TextRow& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const TextRow& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      text += column < text_columns ? fmt::format("{:<{}}  ", row[column], widths[column])
                                    : fmt::format("{:>{}}  ", row[column], widths[column]);
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

}  // namespace copysim::traces
