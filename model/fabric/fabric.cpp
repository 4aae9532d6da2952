#include "model/fabric/fabric.h"

#include <algorithm>

namespace copysim::model {

Fabric::Fabric(const sc_core::sc_module_name& name, Context& context)
    : sc_module(name), m_clock(context.clock), m_channels(context.machine, context.topology) {
  socket.register_nb_transport_fw(this, &Fabric::on_request);
  SC_METHOD(finish_flows);
  sensitive << m_next_finish;
  dont_initialize();
}

tlm::tlm_sync_enum Fabric::on_request(int initiator, tlm::tlm_generic_payload& payload,
                                      tlm::tlm_phase& phase, sc_core::sc_time& /*delay*/) {
  auto& request = static_cast<LoadPayload&>(payload);
  auto [claim, size] = m_channels.request(request.load);
  m_flows.push_back(
      {.initiator = initiator, .payload = &request, .claim = std::move(claim), .remaining = size});
  reshare();

  phase = tlm::END_REQ;
  return tlm::TLM_UPDATED;
}

void Fabric::finish_flows() {
  std::erase_if(m_flows, [this](Flow& flow) {
    if (flow.finish > m_clock.now()) return false;
    tlm::tlm_phase phase = tlm::BEGIN_RESP;
    sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
    flow.payload->set_response_status(tlm::TLM_OK_RESPONSE);
    socket[flow.initiator]->nb_transport_bw(*flow.payload, phase, delay);
    return true;
  });
  reshare();
}

void Fabric::reshare() {
  const FractionalTime elapsed = m_clock.now() - std::exchange(m_shared_at, m_clock.now());
  m_next_finish.cancel();
  if (m_flows.empty()) return;

  std::vector<Claim*> claims;
  for (Flow& flow : m_flows) {
    flow.remaining = std::max(flow.remaining - flow.claim.rate * elapsed.count(), 0.0);
    claims.push_back(&flow.claim);
  }
  share_fairly(m_capacities, claims);

  Time first = never;
  for (Flow& flow : m_flows) {
    flow.finish = m_clock.now() + nearest(FractionalTime{flow.remaining / flow.claim.rate});
    first = std::min(first, flow.finish);
  }
  m_clock.notify_at(m_next_finish, first);
}

}  // namespace copysim::model
