#include "traces/json_text.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace copysim::traces {

void append_json_string(std::string& out, std::string_view text) {
  // Nearly every string in a trace is an identifier, and this is on the path of every copy.
  const auto needs_no_escape = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, needs_no_escape)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
}

}  // namespace copysim::traces
