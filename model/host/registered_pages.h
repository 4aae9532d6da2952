#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "common/address.h"

namespace copysim::model {

/// The pages of the program's memory that have been pinned since they were mapped. Any thread may
/// use it, since memory is unmapped outside the simulator.
class RegisteredPages {
 public:
  /// Returns how many of the range's pages it had already.
  std::uint64_t add(AddressRange range);
  void remove(AddressRange range);
  [[nodiscard]] bool was_ever_used() const { return m_was_used.load(std::memory_order_relaxed); }

 private:
  /// Returns how much of it was there.
  Bytes cut_out(AddressRange pages);

  std::mutex m_mutex;
  std::map<Address, Address> m_ranges;  ///< The start of each, by its end. They are disjoint.
  std::atomic<bool> m_was_used = false;
};

}  // namespace copysim::model
