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
  total.instructions += use.instructions;
  total.mutex_acquisitions += use.mutex_acquisitions;
}

}  // namespace

void QpuTotals::add(const QpuProfile& profile) {
  ++launches;
  groups += profile.groups;
  barriers += profile.barriers;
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
  for (const QpuLine& each : profile.lines) {
    Line& line = lines[{std::string{each.file}, each.line}];
    line.dmas += each.dmas;
    line.moved += each.moved;
    line.mutex_acquisitions += each.mutex_acquisitions;
  }
  for (const std::string_view caveat : profile.caveats) caveats.emplace(caveat);
}

QpuUse QpuTotals::all_qpus() const {
  QpuUse total;
  for (const QpuUse& qpu : qpus) add_use(total, qpu);
  return total;
}

}  // namespace copysim::traces
