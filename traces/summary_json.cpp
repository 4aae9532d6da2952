#include <nlohmann/json.hpp>

#include "traces/summary.h"

namespace copysim::traces {
namespace {

using OrderedJson = nlohmann::ordered_json;

OrderedJson qpu_json(const QpuUse& use) {
  return {{"dmas", use.dmas},
          {"moved_bytes", use.moved.count()},
          {"mutex_ns", use.mutex_wait.count()},
          {"dma_ns", use.dma_wait.count()},
          {"barrier_ns", use.barrier_wait.count()}};
}

OrderedJson qpu_kernel_json(const std::string& name, const QpuTotals& totals) {
  OrderedJson kernel = {{"name", name},
                        {"launches", totals.launches},
                        {"busy_ns", totals.busy.count()},
                        {"useful_bytes", totals.useful.count()},
                        {"tmu_bytes", totals.tmu_bytes.count()}};
  kernel.update(qpu_json(totals.all_qpus()));
  kernel["shapes"] = OrderedJson::array();
  for (const auto& [shape, count] : totals.shapes) {
    const auto& [access, rows, row_bytes] = shape;
    kernel["shapes"].push_back({{"access", name_of(access)},
                                {"rows", rows},
                                {"row_bytes", row_bytes.count()},
                                {"count", count}});
  }
  for (const QpuUse& qpu : totals.qpus) kernel["qpus"].push_back(qpu_json(qpu));
  return kernel;
}

}  // namespace

std::string to_json(const Summary& summary) {
  OrderedJson transfers = OrderedJson::array();
  for (const auto& [key, totals] : summary.transfers) {
    transfers.push_back({{"direction", name_of(key.first)},
                         {"engine", name_of(key.second)},
                         {"count", totals.count},
                         {"bytes", totals.bytes.count()},
                         {"busy_ns", totals.busy.count()},
                         {"host_ns", totals.host.count()},
                         {"queued_ns", totals.queued.count()}});
  }
  OrderedJson findings = OrderedJson::array();
  for (const auto& finding : summary.findings) {
    findings.push_back({{"kind", name_of(finding.kind)}, {"message", finding.message}});
  }

  OrderedJson document = {
      {"format", format_version},
      {"model_version", summary.model},
      {"machine", summary.machine},
      {"runtime", summary.runtime},
      {"processes", summary.processes},
      {"simulated_ns", summary.simulated.count()},
      {"data_valid", !summary.timing_only},
      {"repeatable", summary.unrepeatable_because.empty()},
      {"unrepeatable_because", summary.unrepeatable_because},
      {"transfers", transfers},
      {"kernels", {{"count", summary.kernels.count}, {"busy_ns", summary.kernels.busy.count()}}},
      {"pinning",
       {{"count", summary.pinning.count},
        {"bytes", summary.pinning.bytes.count()},
        {"host_ns", summary.pinning.host.count()}}},
      {"findings", findings}};
  for (const auto& [name, totals] : summary.qpu_kernels) {
    document["qpu_kernels"].push_back(qpu_kernel_json(name, totals));
  }
  return document.dump(2, ' ', false, OrderedJson::error_handler_t::replace) + '\n';
}

}  // namespace copysim::traces
