#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "common/address.h"

namespace copysim::opencl {

/// Tells whether the program changes its memory between a non-blocking read, write or map and the
/// time that the command runs.
class HostRanges {
 public:
  using Rows = std::vector<std::string_view>;  ///< In rising order.

  struct Watch {
    Rows rows;
    std::size_t hash = 0;
    bool is_over = false;
  };

  std::shared_ptr<Watch> watch(Rows rows);
  /// Ends the watch, and says whether the program changed the rows.
  bool was_changed(Watch& watch);
  /// A command writes within this range. The program may have ordered that, so watches there end.
  void note_write(Address begin, Address end);

 private:
  std::multimap<Address, std::shared_ptr<Watch>> m_watches;  ///< By their first bytes.
  Address m_longest = 0;
};

}  // namespace copysim::opencl
