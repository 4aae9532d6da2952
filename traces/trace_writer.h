#pragma once

#include <ostream>
#include <string>

#include "traces/json_buffer.h"
#include "traces/records.h"

namespace copysim::traces {

/// Streams records as lines of JSON. Fields that hold nothing are left out.
class TraceWriter {
 public:
  explicit TraceWriter(std::ostream& out) : m_out(out) {}

  void add(const Event& event);
  void finish() { m_out << m_json.text(); }

 private:
  std::ostream& m_out;
  JsonBuffer m_json;
};

/// One record's line of a trace.
std::string to_line(const Event& event);

}  // namespace copysim::traces
