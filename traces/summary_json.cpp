#include <nlohmann/json.hpp>

#include "traces/qpu_summary.h"
#include "traces/summary.h"

namespace copysim::traces {
using OrderedJson = nlohmann::ordered_json;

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
      {"releases", summary.releases},
      {"processes", summary.processes},
      {"simulated_ns", summary.simulated.count()},
      {"data_valid", !summary.timing_only},
      {"complete", summary.is_complete()},
      {"incomplete_because", summary.incomplete_because},
      {"repeatable", summary.unrepeatable_because.empty()},
      {"unrepeatable_because", summary.unrepeatable_because},
      {"transfers", transfers},
      {"kernels", {{"count", summary.kernels.count}, {"busy_ns", summary.kernels.busy.count()}}},
      {"pinning",
       {{"count", summary.pinning.count},
        {"bytes", summary.pinning.bytes.count()},
        {"host_ns", summary.pinning.host.count()}}},
      {"findings", findings}};
  if (summary.copy_time) document["copy_time_ns"] = summary.copy_time->count();
  for (const auto& [name, totals] : summary.qpu_kernels) {
    document["qpu_kernels"].push_back(qpu_kernel_json(name, totals));
  }
  return document.dump(2, ' ', false, OrderedJson::error_handler_t::replace) + '\n';
}

}  // namespace copysim::traces
