#include <cstring>

#include "common/next_symbol.h"
#include "preload/hooks/simulator.h"

namespace {

[[gnu::noinline]] void charge_if_it_matters(copysim::preload::Simulator* simulator,
                                            void* destination, const void* source,
                                            std::size_t size) {
  if (!simulator->may_matter(destination, source, size)) return;
  const copysim::preload::Turn turn(simulator);
  turn->charge_copy(destination, source, size);
}

/// Most processes never get further than this.
[[gnu::always_inline]] inline void charge(void* destination, const void* source, std::size_t size) {
  if (auto* simulator = copysim::preload::simulator_for_caller()) [[unlikely]] {
    charge_if_it_matters(simulator, destination, source, size);
  }
}

}  // namespace

// The time passes first, and the bytes land at its end.
extern "C" {

void* memcpy(void* destination, const void* source, std::size_t size) noexcept {
  charge(destination, source, size);
  // Old binaries expect memcpy to cope with overlap, and this hook answers for every version.
  return COPYSIM_NEXT(memmove)(destination, source, size);
}

void* memmove(void* destination, const void* source, std::size_t size) noexcept {
  charge(destination, source, size);
  return COPYSIM_NEXT(memmove)(destination, source, size);
}

void* memset(void* destination, int value, std::size_t size) noexcept {
  charge(destination, nullptr, size);
  return COPYSIM_NEXT(memset)(destination, value, size);
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): glibc's own names.
void* __memcpy_chk(void* destination, const void* source, std::size_t size,
                   std::size_t room) noexcept {
  charge(destination, source, size);
  return COPYSIM_NEXT(__memcpy_chk)(destination, source, size, room);
}

void* __memmove_chk(void* destination, const void* source, std::size_t size,
                    std::size_t room) noexcept {
  charge(destination, source, size);
  return COPYSIM_NEXT(__memmove_chk)(destination, source, size, room);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

}  // extern "C"
