// The simulator allocates from its private heap, and the program from whatever it would have.

#include <gnu/libc-version.h>
#include <malloc.h>

#include <cstdlib>
#include <cstring>

#include "common/address.h"
#include "common/next_symbol.h"
#include "common/own_library.h"
#include "preload/hooks/private_heap.h"
#include "preload/hooks/simulator.h"

namespace {

namespace private_heap = copysim::preload::private_heap;

__thread bool is_loading_simulator = false;

/// Another allocator may take over `operator delete` too, and a leak checker must see every
/// pointer.
[[gnu::noinline]] bool program_uses_libcs_allocator() {
  const auto library_of = [](auto* function) {
    dl_find_object about{};
    _dl_find_object(reinterpret_cast<void*>(function), &about);
    return about.dlfo_link_map;
  };
  static constinit std::atomic<bool> is_known = false;
  static constinit std::atomic<bool> answer = false;
  if (!is_known) {
    answer = library_of(COPYSIM_NEXT(malloc)) == library_of(COPYSIM_NEXT(gnu_get_libc_version));
    is_known = true;
  }
  return answer;
}

/// Null for the program, and where the private heap cannot serve.
[[gnu::always_inline]] inline void* simulators_block(std::size_t size) {
  const bool is_simulator = copysim::preload::simulator_depth != 0 || is_loading_simulator;
  return is_simulator && program_uses_libcs_allocator() ? private_heap::allocate(size) : nullptr;
}

}  // namespace

extern "C" {

void* copysim_open_library(const char* name) {
  is_loading_simulator = true;
  void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  is_loading_simulator = false;
  return library;
}

void* malloc(std::size_t size) noexcept {
  // The loader keeps its last error on the heap, and any dlsym frees it, even while dlerror reads
  // it. So what dlerror and dlsym call must be looked up before there can be such an error.
  static_cast<void>(COPYSIM_NEXT(free));
  static_cast<void>(COPYSIM_NEXT(calloc));
  static_cast<void>(COPYSIM_NEXT(realloc));
  void* block = simulators_block(size);
  return block != nullptr ? block : COPYSIM_NEXT(malloc)(size);
}

void* calloc(std::size_t count, std::size_t size) noexcept {
  std::size_t total = 0;
  void* block = __builtin_mul_overflow(count, size, &total) ? nullptr : simulators_block(total);
  return block != nullptr ? COPYSIM_NEXT(memset)(block, 0, total)
                          : COPYSIM_NEXT(calloc)(count, size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  const bool fits =
      alignment - 1 < copysim::page_size.count() && size >= alignment && size % alignment == 0;
  void* block = fits ? simulators_block(size) : nullptr;
  return block != nullptr ? block : COPYSIM_NEXT(aligned_alloc)(alignment, size);
}

void* realloc(void* old, std::size_t size) noexcept {
  if (!private_heap::owns(old)) {
    void* block = old == nullptr ? simulators_block(size) : nullptr;
    return block != nullptr ? block : COPYSIM_NEXT(realloc)(old, size);
  }
  if (size <= private_heap::size_of(old)) return old;
  void* block = private_heap::allocate(size);
  if (block == nullptr) return nullptr;
  COPYSIM_NEXT(memmove)(block, old, private_heap::size_of(old));
  private_heap::release(old);
  return block;
}

void free(void* block) noexcept {
  if (private_heap::owns(block)) return private_heap::release(block);
  COPYSIM_NEXT(free)(block);
}

std::size_t malloc_usable_size(void* block) noexcept {
  return private_heap::owns(block) ? private_heap::size_of(block)
                                   : COPYSIM_NEXT(malloc_usable_size)(block);
}

}  // extern "C"
