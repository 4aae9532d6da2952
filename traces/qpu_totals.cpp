#include "traces/qpu_totals.h"

#include <algorithm>

namespace copysim::traces {
namespace {

void add_use(QpuUse& total, const QpuUse& use) {
  total.dmas += use.dmas;
  total.moved += use.moved;
  total.mutex_wait += use.mutex_wait;
  total.dma_wait += use.dma_wait;
  total.barrier_wait += use.barrier_wait;
}

}  // namespace

void QpuTotals::add(const QpuProfile& profile) {
  ++launches;
  busy += profile.end - profile.start;
  useful += profile.useful;
  tmu_bytes += profile.tmu_bytes;
  for (const DmaCount& each : profile.shapes) {
    shapes[{each.access, each.rows, each.row_bytes}] += each.count;
  }
  qpus.resize(std::max(qpus.size(), profile.qpus.size()));
  for (std::size_t index = 0; index < profile.qpus.size(); ++index) {
    add_use(qpus[index], profile.qpus[index]);
  }
}

QpuUse QpuTotals::all_qpus() const {
  QpuUse total;
  for (const QpuUse& qpu : qpus) add_use(total, qpu);
  return total;
}

}  // namespace copysim::traces
