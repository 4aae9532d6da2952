#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "traces/completion.h"
#include "traces/coverage.h"
#include "traces/qpu_totals.h"
#include "traces/records.h"

namespace copysim::traces {

/// Sums over a set of operations. Overlapping operations each count in full.
struct Totals {
  std::uint64_t count = 0;
  Bytes bytes;
  Time host{};    ///< In the submitting call, up to the doorbell.
  Time queued{};  ///< From the doorbell until the engine starts.
  Time busy{};    ///< On the wire.
};

struct Summary {
  struct Finding {
    FindingKind kind{};
    std::string message;
  };

  std::string machine;
  std::string machine_toml;  ///< Only a trace has this, and the next.
  bool records_ends = false;
  std::string runtime;
  std::map<std::string, std::set<std::string>> releases;  ///< Of HIP and ROCr, by name.
  std::uint64_t model = model_version;
  bool timing_only = false;  ///< DMA payloads were skipped, so the program's data is not valid.
  std::uint64_t processes = 0;
  Time simulated{};  ///< Summed over the processes.
  /// The time during which any copy is in its call or on the wire, or memory is being pinned.
  /// Summaries of earlier releases lack it.
  std::optional<Time> copy_time;
  std::vector<std::string> incomplete_because;
  std::vector<std::string> unrepeatable_because;
  std::map<std::pair<Direction, Engine>, Totals> transfers;
  Totals kernels;  ///< Those that compute. A kernel that only moves data is a transfer.
  Totals pinning;  ///< Locks of pageable memory. `host` includes the unlocks.
  std::map<std::string, QpuTotals> qpu_kernels;  ///< By name.
  std::vector<Finding> findings;

  /// Whether there is a finding other than advice.
  [[nodiscard]] bool failed() const;
  /// Whether the run reached its end and succeeded, and all of it was recorded.
  [[nodiscard]] bool is_complete() const { return incomplete_because.empty(); }
};

/// Folds the records of a trace into its summary.
class SummaryBuilder {
 public:
  void add(const Event& event);
  [[nodiscard]] Summary summary() const;

 private:
  void add_record(const Header& header);
  void add_record(const Process& process);
  void add_record(const Library& library);
  void add_record(const Operation& operation);
  void add_record(const Call& call);
  void add_record(const QpuProfile& profile);
  void add_record(const Finding& finding);
  void add_record(const Unrepeatable& notice);
  void add_record(const auto& /*other*/) {}

  Summary m_summary;
  Time m_earlier_processes{};
  Completion m_completion;
  Coverage m_copying;  ///< In the current process.
  Time m_other_copy_time{};
};

/// The text of summary.json.
std::string to_json(const Summary& summary);

/// The table that ends a run.
std::string to_table(const Summary& summary);

}  // namespace copysim::traces
