// HIP finds its compiler through dlsym, so that is where the compile cache steps in.

#include <amd_comgr.h>
#include <dlfcn.h>

#include <atomic>

#include "preload/hooks/simulator.h"

namespace {

using Lookup = void* (*)(void*, const char*);

constexpr const char* action_symbol = "amd_comgr_do_action";

std::atomic<void*> comgr_library = nullptr;

Lookup real_dlsym() {
  static constinit std::atomic<void*> found = nullptr;
  if (found == nullptr) found = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
  return reinterpret_cast<Lookup>(found.load());
}

amd_comgr_status_t do_action(amd_comgr_action_kind_t kind, amd_comgr_action_info_t info,
                             amd_comgr_data_set_t input, amd_comgr_data_set_t result) {
  const auto perform =
      reinterpret_cast<decltype(&do_action)>(real_dlsym()(comgr_library, action_symbol));
  // With the turn held, compiling is one step of the simulation, however long it takes.
  const copysim::preload::Turn turn;
  void* cache = turn ? dlopen("libcopysim_compile_cache.so", RTLD_NOW | RTLD_LOCAL) : nullptr;
  if (cache == nullptr) return perform(kind, info, input, result);

  using Cached = amd_comgr_status_t (*)(void*, decltype(perform), decltype(kind), decltype(info),
                                        decltype(input), decltype(result));
  const auto cached = reinterpret_cast<Cached>(real_dlsym()(cache, "copysim_cached_action"));
  return cached(comgr_library, perform, kind, info, input, result);
}

void* look_up_action(void* library, const char* name) {
  void* found = real_dlsym()(library, name);
  if (found == nullptr) return nullptr;
  // One process can have only one compiler cached.
  void* first = nullptr;
  const bool is_cached = comgr_library.compare_exchange_strong(first, library) || first == library;
  return is_cached ? reinterpret_cast<void*>(do_action) : found;
}

}  // namespace

/// Sanitizers call dlsym before their own `strcmp` works, but only with RTLD_NEXT or RTLD_DEFAULT.
extern "C" __attribute__((visibility("hidden"))) Lookup copysim_choose_lookup(void* library,
                                                                              const char* name) {
  const bool is_handle = library != RTLD_NEXT && library != RTLD_DEFAULT;
  return is_handle && __builtin_strcmp(name, action_symbol) == 0 ? look_up_action : real_dlsym();
}

// dlsym goes by its return address to tell who asks, so this must end in a jump.
asm(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym, @function
  dlsym:
    .cfi_startproc
    .irp register, rdi, rsi, rsi
      push %\register
      .cfi_adjust_cfa_offset 8
    .endr
    call copysim_choose_lookup
    .irp register, rsi, rsi, rdi
      pop %\register
      .cfi_adjust_cfa_offset -8
    .endr
    jmp *%rax
    .cfi_endproc
  .size dlsym, . - dlsym
  .popsection
)");
