#pragma once

#include <dlfcn.h>

#include <atomic>
#include <cstddef>

namespace copysim {

template <std::size_t Size>
struct SymbolName {
  constexpr SymbolName(const char (&name)[Size]) {
    for (std::size_t index = 0; index < Size; ++index) text[index] = name[index];
  }
  char text[Size]{};
};

/// Looks a symbol up on first use, since hooks can be called before any constructor has run.
/// Otherwise it does so at load, since a later `dlsym` would wipe out the program's `dlerror`.
template <SymbolName Name>
class __attribute__((visibility("hidden"))) NextSymbol {
 public:
  static void* address() {
    static_cast<void>(looked_up_at_load);
    void* found = cache.load(std::memory_order_relaxed);
    return found != nullptr ? found : look_up();
  }

 private:
  [[gnu::cold, gnu::noinline]] static void* look_up() {
    void* found = dlsym(RTLD_NEXT, Name.text);
    cache.store(found, std::memory_order_relaxed);
    return found;
  }

  static constinit inline std::atomic<void*> cache = nullptr;
  static inline const bool looked_up_at_load = address() != nullptr;
};

}  // namespace copysim

/// The definition of `function` that the caller's library hides.
#define COPYSIM_NEXT(function) \
  reinterpret_cast<decltype(&::function)>(::copysim::NextSymbol<#function>::address())
