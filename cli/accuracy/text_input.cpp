#include "cli/accuracy/text_input.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/tokenizer.hpp>
#include <charconv>
#include <cstring>
#include <fstream>
#include <iterator>
#include <span>
#include <sstream>

namespace copysim::accuracy {
namespace {

constexpr Bytes largest_text = 16_MiB;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::vector<std::string> cells_of(const Line& line, char separator) {
  using Splitter = boost::escaped_list_separator<char>;
  std::vector<std::string> cells;
  for (const std::string& cell : boost::tokenizer(line.text, Splitter("", {separator}, "\""))) {
    cells.push_back(boost::trim_copy(cell));
  }
  return cells;
}

std::vector<Record> records_of(std::span<const Line> lines, const std::vector<std::string>& header,
                               char separator) {
  const auto is_blank = [](const std::string& cell) { return cell.empty(); };
  std::vector<Record> records;
  for (const Line& line : lines) {
    const std::vector<std::string> cells = cells_of(line, separator);
    if (line.text.starts_with('#') || cells == header || std::ranges::all_of(cells, is_blank)) {
      continue;
    }
    if (cells.size() < header.size() ||
        !std::ranges::all_of(std::span{cells}.subspan(header.size()), is_blank)) {
      throw line.error(fmt::format("this row has {} fields, but the header has {}{}", cells.size(),
                                   header.size(),
                                   &line == &lines.back() ? "; is the file cut off?" : ""));
    }
    Record& record = records.emplace_back(Record{line});
    for (std::size_t index = 0; index < header.size(); ++index) {
      record.cells.emplace(header[index], cells[index]);
    }
  }
  return records;
}

}  // namespace

InputError Line::error(std::string_view problem) const {
  return InputError{fmt::format("{}: {}", place, problem)};
}

std::vector<Line> read_lines(const std::filesystem::path& file) {
  std::ifstream in(file);
  if (!in) throw InputError(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  std::string all;
  for (std::array<char, 4096> block{}; in && all.size() <= largest_text.count();) {
    all.append(block.data(), in.read(block.data(), std::ssize(block)).gcount());
  }
  if (all.size() > largest_text.count()) {
    throw InputError(fmt::format("{}: a table or a log is at most 16 MiB", file.string()));
  }
  if (all.find('\0') != std::string::npos) {
    throw InputError(fmt::format("{} is binary or UTF-16; save it as UTF-8 text", file.string()));
  }
  if (all.starts_with(byte_order_mark)) all.erase(0, byte_order_mark.size());
  // Text that is copied from a web page has these in place of spaces.
  for (const char* space : {"\u00A0", "\u2007", "\u202F"}) boost::replace_all(all, space, " ");

  std::vector<Line> lines;
  std::size_t number = 1;
  for (std::size_t start = 0; start < all.size(); ++number) {
    const std::size_t end = std::min(all.find_first_of("\r\n", start), all.size());
    std::string text = boost::to_lower_copy(boost::trim_copy(all.substr(start, end - start)));
    if (!text.empty()) lines.push_back({text, fmt::format("{}:{}", file.string(), number)});
    start = end + (all.compare(end, 2, "\r\n") == 0 ? 2 : 1);
  }
  return lines;
}

std::vector<std::string> words_of(std::string text) {
  std::ranges::replace(text, ',', ' ');
  std::istringstream in(text);
  return {std::istream_iterator<std::string>(in), {}};
}

std::optional<double> to_number(std::string_view text) {
  double value = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || rest != text.end() || !std::isfinite(value) || value < 0) return {};
  return value;
}

std::string Record::text(std::string_view column) const {
  const auto cell = cells.find(column);
  return cell == cells.end() ? "" : cell->second;
}

double Record::number(std::string_view column) const {
  if (const std::optional<double> value = to_number(text(column))) return *value;
  throw line.error(
      fmt::format("{} must be a number such as 1234.5, not '{}'", column, text(column)));
}

double Record::positive(std::string_view column) const {
  const double value = number(column);
  if (value == 0) throw line.error(fmt::format("{} must be above zero", column));
  return value;
}

std::uint64_t Record::whole(std::string_view column) const {
  const double value = text(column).empty() ? 0 : number(column);
  if (value != std::floor(value) || value > 1e18) {
    throw line.error(fmt::format("{} must be a whole number, not '{}'", column, text(column)));
  }
  return static_cast<std::uint64_t>(value);
}

std::optional<std::vector<Record>> read_table(const std::vector<Line>& lines,
                                              const std::vector<std::string>& columns) {
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (line->text.find(columns.front()) == std::string::npos) continue;
    for (const char separator : {',', ';', '\t', '|'}) {
      std::vector<std::string> header = cells_of(*line, separator);
      while (!header.empty() && header.back().empty()) header.pop_back();
      const auto is_named = [&](const std::string& name) {
        return std::ranges::count(header, name) != 0;
      };
      if (std::ranges::all_of(columns, is_named)) {
        return records_of({line + 1, lines.end()}, header, separator);
      }
    }
  }
  return std::nullopt;
}

}  // namespace copysim::accuracy
