#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>

namespace copysim {

/// Builds the text of a CSV file, a cell at a time.
class CsvWriter {
 public:
  enum class Quotes { where_needed, always };

  explicit CsvWriter(Quotes quotes = Quotes::where_needed) : m_quotes(quotes) {}

  /// A cell for each. One that a spreadsheet would run as a formula gets a leading apostrophe.
  CsvWriter& text(const auto&... texts) {
    (add_text(texts), ...);
    return *this;
  }
  CsvWriter& number(std::integral auto value) { return number(std::to_string(value)); }
  /// A number that is formatted already, or nothing for an empty cell.
  CsvWriter& number(std::string_view digits) {
    if (std::exchange(m_in_row, true)) m_text += ',';
    m_text += digits;
    return *this;
  }
  CsvWriter& end_row() {
    m_text += '\n';
    m_in_row = false;
    return *this;
  }

  /// The text since the last call.
  std::string take() { return std::exchange(m_text, {}); }

 private:
  void add_text(std::string_view text) {
    std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
    for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
    const bool is_plain = text.find_first_of(",\"\r\n") == std::string_view::npos;
    number(is_plain && m_quotes == Quotes::where_needed ? cell : '"' + cell + '"');
  }

  Quotes m_quotes;
  std::string m_text;
  bool m_in_row = false;
};

}  // namespace copysim
