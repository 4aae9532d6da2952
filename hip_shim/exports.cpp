// A function for each row of calls.inc, and the table of them.

#include "hip_shim/forward.h"

namespace copysim::hip {
namespace {

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier,*-identifier-naming)
#define CALL(name, ...) ENTRY(name, name, false, __VA_ARGS__)
#define WITH_PER_THREAD(name, ...) \
  CALL(name, __VA_ARGS__) ENTRY(name, name##_spt, true, __VA_ARGS__)
#define CALL_AS(name, symbol, ...) ENTRY(name, symbol, false, __VA_ARGS__)
#define NEEDS(name, feature) CALL(name, no_stream, none, Effect::none, feature)

enum class Row {
#define ENTRY(name, symbol, ...) symbol,
#include "hip_shim/calls.inc"
#undef ENTRY
  count
};

}  // namespace

#define ENTRY(name, symbol, ...)                                                                  \
  extern "C" __attribute__((visibility("default"))) Word symbol(                                  \
      Word a, Word b, Word c, Word d, Word e, Word f, StackWords stack) {                         \
    return forward(hip_entry_points()[static_cast<std::size_t>(Row::symbol)], {a, b, c, d, e, f}, \
                   stack);                                                                        \
  }
#include "hip_shim/calls.inc"
#undef ENTRY

std::span<EntryPoint> hip_entry_points() {
  using enum events::HipOrder;
  static constinit std::array<EntryPoint, static_cast<std::size_t>(Row::count)> table{{
#define ENTRY(name, symbol, ...) {{#name, #symbol, __VA_ARGS__}, symbol},
#include "hip_shim/calls.inc"
#undef ENTRY
  }};
  return table;
}
// NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier,*-identifier-naming)

}  // namespace copysim::hip
