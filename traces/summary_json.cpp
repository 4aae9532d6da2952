#include <nlohmann/json.hpp>

#include "traces/summary.h"

namespace copysim::traces {

std::string to_json(const Summary& summary) {
  using Json = nlohmann::ordered_json;

  Json transfers = Json::array();
  for (const auto& [key, totals] : summary.transfers) {
    transfers.push_back({{"direction", name_of(key.first)},
                         {"engine", name_of(key.second)},
                         {"count", totals.count},
                         {"bytes", totals.bytes.count()},
                         {"busy_ns", totals.busy.count()},
                         {"host_ns", totals.host.count()},
                         {"queued_ns", totals.queued.count()}});
  }
  Json findings = Json::array();
  for (const auto& finding : summary.findings) {
    findings.push_back({{"kind", name_of(finding.kind)}, {"message", finding.message}});
  }

  const Json document = {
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
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace copysim::traces
