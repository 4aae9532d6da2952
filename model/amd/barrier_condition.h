#pragma once

#include <vector>

#include "model/amd/aql_packets.h"
#include "model/context.h"

namespace copysim::model {

/// What a barrier-AND, barrier-OR or barrier-value packet waits for.
class BarrierCondition {
 public:
  /// Throws DeviceError if the packet is no barrier, or names memory that `gpu` cannot read.
  BarrierCondition(Context& context, NodeId gpu, std::string_view queue, const aql::Packet& packet);

  /// A signal counts from the first time that it is seen to be ready. Its writers join `causes`.
  bool holds(std::vector<events::Cause>& causes);
  [[nodiscard]] std::string describe() const;
  /// Never empty: an OR of no signals waits for the null one.
  [[nodiscard]] std::vector<Address> awaited() const;
  /// Whether any signal has yet to be seen ready.
  [[nodiscard]] bool has_signals() const { return !m_unmet.empty(); }

 private:
  struct Term {
    Address address = 0;
    const volatile std::int64_t* value = nullptr;
  };

  [[nodiscard]] bool is_ready(const Term& term) const;

  Context* m_context;
  std::string_view m_queue;
  std::vector<Term> m_unmet;
  bool m_one_is_enough = false;
  aql::BarrierValue m_test{.mask = -1};
};

}  // namespace copysim::model
