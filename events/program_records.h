#pragma once

#include <array>
#include <optional>
#include <vector>

#include "events/vocabulary.h"

/// The records that speak in the program's own terms: its lines, HIP calls, streams and ranges.
namespace copysim::events {

struct SourceLine {
  std::string_view function;
  std::string_view file;  ///< Without debug information, the executable or the library.
  std::optional<std::uint64_t> line;

  static void fields(auto& self, auto&& field) {
    field("function", self.function);
    field("file", self.file);
    field("line", self.line);
  }
};

/// A place from which the program makes a call. It precedes the first record that names it.
struct Site {
  static constexpr std::string_view type = "site";
  SiteId id{};
  /// The outermost: "hipMemcpy", or outside HIP "hsa_memory_copy" or "memcpy".
  std::string_view call;
  /// The program's own line, and then its callers. Empty on a thread of the runtime's.
  std::vector<SourceLine> stack;

  static void fields(auto& self, auto&& field) {
    field("id", self.id);
    field("call", self.call);
    field("stack", self.stack);
  }
};

/// What the program was doing when it brought a call, a wait or an operation about.
struct Attribution {
  SiteId site{};
  HipCallId hip_call{};
  /// 0 is the null stream. The others count from 1, in the order of their creation.
  std::optional<std::uint64_t> stream;

  static void fields(auto& self, auto&& field) {
    field("site", self.site);
    field("hip_call", self.hip_call);
    field("stream", self.stream);
  }
};

/// It follows the records of the calls and waits that it made. A query that finds its work
/// unfinished has none, and nor has a call that never returned.
struct HipCall {
  static constexpr std::string_view type = "hip_call";
  Attribution by;  ///< Its own id is `by.hip_call`.
  ThreadId thread{};
  std::string_view name;
  Time start{};
  Time end{};
  std::optional<std::uint64_t> error;

  static void fields(auto& self, auto&& field) {
    Attribution::fields(self.by, field);
    field("thread", self.thread);
    field("name", self.name);
    field("start_ns", self.start);
    field("end_ns", self.end);
    field("error", self.error);
  }
};

/// What a HIP function means for the order of work, and for whose memory is whose.
enum class HipOrder {
  none,
  /// It puts work in its stream.
  async,
  /// The same, and waits for it.
  blocks,
  /// The same as `async`, for work that can wait for others or let them go on: a graph, a host
  /// function, or a launch that records events.
  opaque,
  records_event,  ///< Its first argument.
  awaits_event,   ///< Its second.
  syncs_stream,
  syncs_event,       ///< Its first argument.
  syncs_two_events,  ///< Its second and third.
  syncs_all,
  takes_stream_flags,  ///< As its second argument.
  allocates,           ///< It returns the buffer through its first argument.
  registers,           ///< An address and a size.
};

/// A HIP call that is under way.
struct ActiveHipCall : HipCall {
  HipOrder order{};
  /// The first few, as the processor passes them.
  std::array<std::uintptr_t, 3> arguments{};
  StackId stack{};
  /// For a call from Python. It stands in for the interpreter's stack.
  std::optional<SourceLine> script_line;
  std::string_view place;  ///< "file.cpp:12".
  /// A finding has said that copysim lacks something that it needs.
  bool has_finding = false;
};

/// Of a roctx range. A mark is a range that ends at once.
struct RangeStart {
  static constexpr std::string_view type = "range_start";
  std::uint64_t id = 0;
  ThreadId thread{};
  std::string_view name;
  Time at{};

  static void fields(auto& self, auto&& field) {
    field("id", self.id);
    field("thread", self.thread);
    field("name", self.name);
    field("at_ns", self.at);
  }
};

/// A range that has none lasts as long as its process.
struct RangeEnd {
  static constexpr std::string_view type = "range_end";
  std::uint64_t id = 0;
  ThreadId thread{};
  Time at{};

  static void fields(auto& self, auto&& field) {
    field("id", self.id);
    field("thread", self.thread);
    field("at_ns", self.at);
  }
};

}  // namespace copysim::events
