#pragma once

#include <map>
#include <string>
#include <vector>

#include "traces/route.h"
#include "traces/site_table.h"

namespace copysim::traces {

/// What the calls from one line moved, and what that cost.
struct SiteTotals {
  CallSite site;
  std::uint64_t count = 0;      ///< The program's calls.
  std::uint64_t transfers = 0;  ///< What the runtime made of them, without staging copies.
  Bytes bytes;
  Time elapsed{};  ///< With pinning and staging, and without waiting behind other work.
  std::optional<Time> exposed;  ///< What the run would gain if they were free. Not for a range.
  std::map<Route, Bytes> routes;
  /// The part of `elapsed` in which HIP allocated for itself, as on the first use of a stream.
  Time set_up{};

  /// The route of most of its bytes. A line that only pins has none.
  [[nodiscard]] std::optional<Route> main_route() const;
  /// Whether its time includes a kernel's computing, so that the gain is only an upper bound.
  [[nodiscard]] bool includes_computing() const;
  /// "h2d sdma, pageable, staged".
  [[nodiscard]] std::string path() const;

  static inline const std::vector<std::string> columns{"line",  "call", "path", "calls",
                                                       "bytes", "time", "GB/s", "gain if free"};
  static constexpr std::size_t text_columns = 3;
  [[nodiscard]] std::vector<std::string> cells() const;
};

/// A site's time on the chain of calls, waits and operations that decides a run's length.
struct CriticalStep {
  CallSite site;
  Time time{};
};

/// What a reader of the table of `sites` needs to be told.
std::vector<std::string> notes_on(const std::vector<SiteTotals>& sites);

}  // namespace copysim::traces
