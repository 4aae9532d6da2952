#include "model/amd/barrier_condition.h"

#include <fmt/format.h>

#include <bit>

#include "model/device_error.h"

namespace copysim::model {

BarrierCondition::BarrierCondition(Context& context, NodeId gpu, std::string_view queue,
                                   const aql::Packet& packet)
    : m_context(&context),
      m_queue(queue),
      m_one_is_enough(packet.header.type == aql::Type::barrier_or) {
  const auto depend_on = [&](Address signal) {
    if (signal == 0) return;
    const Address address = signal + offsetof(aql::Signal, value);
    m_unmet.push_back({address, &context.memory.object<std::int64_t>(gpu, address, Access::read)});
  };

  if (packet.header.type == aql::Type::barrier_and || m_one_is_enough) {
    for (const Address signal : std::bit_cast<aql::Barrier>(packet).signals) depend_on(signal);
  } else if (packet.format == aql::VendorFormat::barrier_value) {
    m_test = std::bit_cast<aql::BarrierValue>(packet);
    depend_on(m_test.signal);
  } else {
    throw DeviceError::unsupported(
        fmt::format("AQL vendor packet of format {}", static_cast<int>(packet.format)));
  }
}

bool BarrierCondition::is_ready(const Term& term) const {
  const std::int64_t value = *term.value & m_test.mask;
  switch (m_test.comparison) {
    case aql::Comparison::equal: return value == m_test.value;
    case aql::Comparison::not_equal: return value != m_test.value;
    case aql::Comparison::less: return value < m_test.value;
    case aql::Comparison::at_least: return value >= m_test.value;
  }
  return false;
}

bool BarrierCondition::holds(std::vector<events::Cause>& causes) {
  const std::size_t newly_met = std::erase_if(m_unmet, [&](const Term& term) {
    if (!is_ready(term)) return false;
    m_context->events.publish(&events::Observer::signal_seen, m_queue, term.address, causes);
    return true;
  });
  // A null signal satisfies an AND, but never an OR.
  return m_one_is_enough ? newly_met != 0 : m_unmet.empty();
}

std::vector<Address> BarrierCondition::awaited() const {
  std::vector<Address> signals;
  signals.reserve(m_unmet.size());
  for (const Term& term : m_unmet) signals.push_back(term.address);
  if (signals.empty()) signals.push_back(0);
  return signals;
}

std::string BarrierCondition::describe() const {
  std::vector<std::string> signals;
  signals.reserve(m_unmet.size());
  for (const Term& term : m_unmet) {
    signals.push_back(
        fmt::format("signal {}", events::number(m_context->events.signal_id(term.address))));
  }
  if (signals.empty()) return "one of no signals";
  return fmt::to_string(fmt::join(signals, m_one_is_enough ? " or " : " and "));
}

}  // namespace copysim::model
