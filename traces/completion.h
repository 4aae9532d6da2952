#pragma once

#include <optional>
#include <string>
#include <vector>

#include "traces/records.h"

namespace copysim::traces {

/// Tells from a trace's records whether they are all of a run that reached its end and succeeded.
class Completion {
 public:
  void add(const Event& event);
  /// Why not, if the trace were to end here. A trace that does not record its ends gives none.
  [[nodiscard]] std::vector<std::string> shortfalls() const;

 private:
  struct ProcessEnd {
    std::string program;
    std::optional<std::uint64_t> status;  ///< Nothing until it exits.
    bool may_have_been_stopped = false;   ///< It has a finding of a kind that ends a program.
  };

  std::vector<ProcessEnd> m_processes;
  std::optional<End> m_end;
  bool m_records_ends = false;
};

}  // namespace copysim::traces
