#include "model/vc4/v3d.h"

#include <algorithm>
#include <utility>

namespace copysim::model::vc4 {
namespace {

constexpr Clocks quantum = 1 << 17;

}  // namespace

void V3d::start(Job job, events::QpuProfile& profile, Action done) {
  m_qpus.start(std::move(job));
  m_reached = 0;
  m_profile = &profile;
  m_done = std::move(done);
  profile.start = now();
  after(m_context.machine.vc4.launch, [this] { run_slice(); });
}

void V3d::run_slice() {
  const Qpus::Slice slice = m_qpus.run_until(m_reached + quantum);
  for (const Qpus::Dma& dma : slice.dmas) trace(dma);

  const Clocks from = std::exchange(m_reached, std::max(m_reached, slice.end));
  Load load{.initiator = m_node,
            .streams = {{m_node, Access::read, slice.read}, {m_node, Access::write, slice.written}},
            .at_least = m_qpus.time_of(m_reached) - m_qpus.time_of(from)};
  carry(std::move(load), Time::zero(), [this, is_last = slice.is_last] {
    if (!is_last) return run_slice();
    m_qpus.describe(*m_profile);
    m_profile->end = now();
    std::exchange(m_done, nullptr)();
  });
}

void V3d::trace(const Qpus::Dma& dma) {
  const Time origin = now() - m_qpus.time_of(m_reached);
  m_context.events.notify(events::VpmDma{.qpu = dma.qpu,
                                         .access = dma.shape.access,
                                         .rows = dma.shape.rows,
                                         .row_bytes = Bytes{dma.shape.row_bytes},
                                         .start = origin + m_qpus.time_of(dma.start),
                                         .end = origin + m_qpus.time_of(dma.end)});
}

}  // namespace copysim::model::vc4
