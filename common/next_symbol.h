#pragma once

#include <dlfcn.h>

#include <atomic>

namespace copysim {

/// Looks a symbol up on first use, since hooks are called before any constructor has run.
template <class Function>
Function* next_symbol(std::atomic<void*>& cache, const char* name) {
  void* address = cache.load(std::memory_order_relaxed);
  if (address == nullptr) {
    address = dlsym(RTLD_NEXT, name);
    cache.store(address, std::memory_order_relaxed);
  }
  return reinterpret_cast<Function*>(address);
}

}  // namespace copysim

/// The definition of `function` that the caller's library hides.
#define COPYSIM_NEXT(function)                                             \
  ([] {                                                                    \
    static constinit std::atomic<void*> cache = nullptr;                   \
    return ::copysim::next_symbol<decltype(::function)>(cache, #function); \
  }())
