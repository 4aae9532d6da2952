#pragma once

#include <map>

#include "traces/records.h"

namespace copysim::traces {

/// The bytes that a computing kernel read or wrote across links, which belong to the engine
/// `kernel`. Empty for any other operation. The model keeps a kernel's own arguments and packet out
/// of its traffic.
inline std::map<Direction, Bytes> bytes_across_links(const Operation& operation) {
  std::map<Direction, Bytes> bytes;
  if (operation.work != Work::compute || operation.links.empty()) return bytes;
  const std::string_view own_gpu = operation.unit.substr(0, operation.unit.find('.'));
  for (const Traffic& traffic : operation.traffic) {
    if (traffic.memory == own_gpu) continue;
    const bool is_gpu = traffic.memory.starts_with("gpu");
    const bool reads = traffic.access == Access::read;
    bytes[direction_of(is_gpu || !reads, is_gpu || reads, false)] += traffic.bytes;
  }
  return bytes;
}

}  // namespace copysim::traces
