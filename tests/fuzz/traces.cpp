// Reads the input as a trace, and makes of it all that a run does.

#include <sstream>

#include "common/input_error.h"
#include "input_file.h"
#include "traces/summary.h"
#include "traces/timeline.h"
#include "traces/trace_reader.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace copysim::traces;
  std::ostringstream out;
  TimelineWriter timeline(out);
  SummaryBuilder builder;
  try {
    read_trace(copysim::testing::input_file(data, size), [&](const Event& event) {
      builder.add(event);
      timeline.add(event);
    });
  } catch (const copysim::InputError&) {
    return 0;
  }
  timeline.finish();
  out << to_json(builder.summary()) << to_table(builder.summary());
  return 0;
}
