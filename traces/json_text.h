#pragma once

#include <string>
#include <string_view>

namespace copysim::traces {

/// `text` as a quoted JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace copysim::traces
