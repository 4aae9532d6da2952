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

/// A kernel's whole duration, since a trace cannot tell its transfers from its computing. Zero if
/// it moved so little across links that they cannot be what takes its time, as with a flag.
inline Time time_across_links(const Operation& operation) {
  // One wave that waits for each of its loads is faster than this.
  constexpr Bandwidth slowest_stream{0.1};
  // No GPU's own memory is this many times faster than its link.
  constexpr std::uint64_t memory_over_link = 200;
  Bytes across;
  for (const auto& [direction, bytes] : bytes_across_links(operation)) across += bytes;
  if (across == Bytes{}) return {};
  Bytes all;
  for (const Traffic& traffic : operation.traffic) all += traffic.bytes;
  const Time length = operation.end - operation.start;
  return across / slowest_stream < length || across * memory_over_link < all ? Time{} : length;
}

}  // namespace copysim::traces
