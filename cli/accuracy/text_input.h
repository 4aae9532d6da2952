#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/input_error.h"
#include "common/units.h"

namespace copysim::accuracy {

/// A line in lower case, without the space round it.
struct Line {
  std::string text;
  std::string place;  ///< "FILE:LINE".

  [[nodiscard]] bool mentions(std::string_view part) const { return text.find(part) != text.npos; }
  [[nodiscard]] InputError error(std::string_view problem) const;
};

/// Leaves out blank lines. Throws InputError unless it is a text file of at most 16 MiB.
std::vector<Line> read_lines(const std::filesystem::path& file);

/// Split at spaces and commas.
std::vector<std::string> words_of(std::string text);

/// Empty unless all of the text is a finite number that is not negative.
std::optional<double> to_number(std::string_view text);

/// A row of a CSV file. The accessors throw InputError, naming the line and the column.
struct Record {
  Line line;
  std::map<std::string, std::string, std::less<>> cells;

  /// Empty if the file has no such column.
  [[nodiscard]] std::string text(std::string_view column) const;
  [[nodiscard]] double number(std::string_view column) const;
  [[nodiscard]] double positive(std::string_view column) const;
  /// Zero if the cell is empty.
  [[nodiscard]] std::uint64_t whole(std::string_view column) const;
};

/// The rows under the first line that names all the columns, if there is one.
std::optional<std::vector<Record>> read_table(const std::vector<Line>& lines,
                                              const std::vector<std::string>& columns);

}  // namespace copysim::accuracy
