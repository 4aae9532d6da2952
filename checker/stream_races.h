#pragma once

#include "checker/access_history.h"
#include "checker/stream_order.h"

namespace copysim::checker {

/// Finds the accesses that HIP's rules leave unordered, even where the queues and engines that HIP
/// chose happen to order them. It looks only at the program's own buffers, since HIP orders the use
/// of its staging buffers and pools by means of its own.
class StreamRaces {
 public:
  explicit StreamRaces(AccessHistory::Conflict report) : m_report(std::move(report)) {}

  /// The ranges are where the bytes really are, as in an `AccessRecord`.
  void add_buffer(AddressRange range);
  void remove_buffers(AddressRange range);
  [[nodiscard]] bool is_in_buffer(Address address) const;

  /// `access` is by the work of its actor.
  void check_device(const AccessRecord& access);
  void check_host(const AccessRecord& access, const VectorClock& clock);

  [[nodiscard]] std::size_t size() const { return m_history.size(); }
  void forget(const VectorClock& known_to_all) { m_history.forget(known_to_all); }

 private:
  AccessHistory::Conflict m_report;
  AccessHistory m_history;
  std::map<Address, AddressRange> m_buffers;  ///< By their ends.
};

}  // namespace copysim::checker
