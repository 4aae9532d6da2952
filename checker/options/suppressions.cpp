#include "checker/options/suppressions.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <sstream>

#include "common/input_error.h"

namespace copysim::checker {

Suppressions::Suppressions(std::string_view text, std::string_view origin) {
  if (text.find('\0') != std::string_view::npos) {
    throw InputError(fmt::format("{} holds NUL bytes: save it as UTF-8, not UTF-16", origin));
  }
  std::istringstream lines{boost::replace_all_copy(
      boost::replace_all_copy(std::string{text}, "\r\n", "\n"), "\r", "\n")};
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (constexpr std::string_view mark = "\xEF\xBB\xBF"; line.starts_with(mark)) {
      line.erase(0, mark.size());
    }
    line = boost::trim_copy(line.substr(0, line.find('#')));
    if (line.empty()) continue;

    const std::size_t colon = std::min(line.find(':'), line.size());
    const std::string name = boost::to_lower_copy(boost::trim_copy(line.substr(0, colon)));
    const std::string pattern = boost::trim_copy(line.substr(std::min(colon + 1, line.size())));
    const bool is_known =
        enum_named<Rule>(name) || name == "*" || name == "hazard" || name == "advice";
    if (!is_known || pattern.empty()) {
      throw InputError(fmt::format(
          "{}:{}: \"{}\" is not RULE:PATTERN, where RULE is one of *, hazard, advice, {}", origin,
          number, line, fmt::join(names_of(Rule{}), ", ")));
    }
    // A line number must not match the longer ones that begin like it.
    const std::size_t last = pattern.find_last_not_of("0123456789");
    const bool has_line = last < pattern.size() - 1 &&
                          (pattern[last] == ':' || pattern.substr(0, last + 1).ends_with("line "));
    m_entries.push_back({name, '*' + pattern + (has_line ? "" : "*")});
  }
}

bool Suppressions::hides(Rule rule, std::span<const std::string> names) const {
  return std::ranges::any_of(m_entries, [&](const Entry& entry) {
    return (entry.rules == "*" || entry.rules == name_of(rule) ||
            entry.rules == (is_advice(rule) ? "advice" : "hazard")) &&
           std::ranges::any_of(names, [&](const std::string& name) {
             return fnmatch(entry.pattern.c_str(), name.c_str(), 0) == 0;
           });
  });
}

}  // namespace copysim::checker
