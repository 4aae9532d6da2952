#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "traces/records.h"

namespace copysim::traces {

/// Turns one line of a trace into its record.
class RecordParser {
 public:
  RecordParser();
  ~RecordParser();

  /// Nothing for a type that this release does not know. The record's text fields last until the
  /// next call. Throws if the line is malformed.
  std::optional<Event> parse(const std::string& line);

 private:
  struct State;
  std::unique_ptr<State> m_state;
};

/// Where a record is in its file.
struct Position {
  std::uint64_t offset = 0;
  std::uint32_t length = 0;
};

/// Streams a trace to `consume`, one record at a time. Unknown records and fields are skipped. A
/// last record that was cut short is left out, with a warning on standard error. Throws InputError,
/// naming the line, if the file is not a trace that this release can read or `consume` refuses it.
void read_trace(const std::filesystem::path& file,
                const std::function<void(const Event&, Position)>& consume);
void read_trace(const std::filesystem::path& file,
                const std::function<void(const Event&)>& consume);

}  // namespace copysim::traces
