#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "traces/records.h"

namespace copysim::traces {

/// One line of the program, and the function that it calls.
struct CallSite {
  std::string call;
  std::string file;  ///< Without debug information, the executable or the library.
  std::optional<std::uint64_t> line;
  std::string function;

  [[nodiscard]] std::string_view file_name() const;
  /// "main.hip:12", or without debug information "upload() in app".
  [[nodiscard]] std::string place() const;
};

/// Stands for a `CallSite` in a `SiteTable`, throughout a trace.
enum class SiteIndex : std::uint32_t { unknown };

/// Gives one index to all the `site` records that share a line and a call, whatever their callers
/// and their processes.
class SiteTable {
 public:
  struct Entry {
    CallSite site;
    /// The call exists to copy, fill or pin, so all of its time is the cost of that.
    bool serves_copies = false;
    bool fills = false;
    bool pins = false;
  };

  void add(const Site& site);
  void start_process() { m_by_id.clear(); }

  /// A trace may name a site whose record it lacks.
  [[nodiscard]] SiteIndex index_of(SiteId id) const {
    return number(id) < m_by_id.size() ? m_by_id[number(id)] : SiteIndex::unknown;
  }
  const Entry& operator[](SiteIndex index) const { return m_entries[events::number(index)]; }

  /// Whether it is the program's own pinning. HIP unpins its buffers as the process exits, outside
  /// any call of the program's.
  [[nodiscard]] bool is_programs_pinning(SiteIndex index) const {
    const Entry& entry = (*this)[index];
    return entry.pins && (!m_has_hip || entry.site.line || entry.site.call.starts_with("hip"));
  }

  /// HIP copies the odd bytes of a fill from its pattern. To the program they are part of the fill.
  [[nodiscard]] bool is_fill(const Operation& operation) const {
    return operation.work == Work::fill ||
           (operation.work == Work::copy && (*this)[index_of(operation.by.site)].fills);
  }

 private:
  std::vector<Entry> m_entries{1};
  /// By call, file and line. Where there is no line, the function stands in for it.
  std::map<std::tuple<std::string, std::string, std::uint64_t, std::string>, SiteIndex> m_by_line;
  std::vector<SiteIndex> m_by_id;
  bool m_has_hip = false;
};

}  // namespace copysim::traces
