// roctx's ranges. They are recorded even where the library that the program links does nothing.

#include "hip_shim/forward.h"
#include "hip_shim/listeners.h"

namespace copysim::hip {
namespace {

enum class RoctxCall { push, pop, start, stop, mark };

constexpr int deepest_range = 64;
constinit thread_local std::array<std::uint64_t, deepest_range> pushed_ranges{};
__thread int range_depth = 0;
constinit std::atomic<std::uint64_t> range_count = 0;

/// roctx numbers the ranges that it starts. Ours have even ids, to keep clear of those.
std::uint64_t new_range_id() { return 2 * ++range_count; }
std::uint64_t id_of_started(std::uint64_t range) { return 2 * range + 1; }

/// Returns `otherwise` where there is no roctx.
Word call_real(RoctxCall call, Word argument, Word otherwise) {
  void* real = real_function(roctx_entry_points()[static_cast<std::size_t>(call)]);
  return real != nullptr ? reinterpret_cast<Word (*)(Word)>(real)(argument) : otherwise;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): roctx's own names.
#pragma GCC visibility push(default)
extern "C" {

int roctxRangePushA(const char* name) {
  const int depth = range_depth++;
  if (depth < deepest_range) start_range(pushed_ranges[depth] = new_range_id(), name);
  return static_cast<int>(call_real(RoctxCall::push, reinterpret_cast<Word>(name), depth));
}

int roctxRangePop() {
  const int depth = range_depth == 0 ? -1 : --range_depth;
  if (depth >= 0 && depth < deepest_range) end_range(pushed_ranges[depth]);
  return static_cast<int>(call_real(RoctxCall::pop, 0, depth));
}

std::uint64_t roctxRangeStartA(const char* name) {
  const Word range = call_real(RoctxCall::start, reinterpret_cast<Word>(name), ++range_count);
  start_range(id_of_started(range), name);
  return range;
}

void roctxRangeStop(std::uint64_t range) {
  end_range(id_of_started(range));
  call_real(RoctxCall::stop, range, 0);
}

void roctxMarkA(const char* name) {
  const std::uint64_t id = new_range_id();
  start_range(id, name);
  end_range(id);
  call_real(RoctxCall::mark, reinterpret_cast<Word>(name), 0);
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

std::span<EntryPoint> roctx_entry_points() {
#define ROCTX(name) \
  EntryPoint { {#name, #name}, reinterpret_cast<AnyFunction*>(reinterpret_cast<void (*)()>(name)) }
  static std::array table{ROCTX(roctxRangePushA), ROCTX(roctxRangePop), ROCTX(roctxRangeStartA),
                          ROCTX(roctxRangeStop), ROCTX(roctxMarkA)};
#undef ROCTX
  return table;
}

}  // namespace copysim::hip
