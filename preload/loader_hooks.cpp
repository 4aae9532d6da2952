// Keeps what the program loads within copysim's sight. HIP finds its compiler through dlsym, so
// this is also where the compile cache steps in.

#include <amd_comgr.h>
#include <dlfcn.h>

#include <atomic>

#include <array>
#include <cstdio>
#include "common/libraries.h"
#include "common/loader_hook.h"
#include "common/next_symbol.h"
#include "preload/deep_binding.h"
#include "preload/early_start.h"
#include "preload/program_heap.h"
#include "preload/simulator.h"

namespace {

using copysim::libc_dlsym;
using copysim::LoaderCall;
using copysim::Lookup;

constexpr const char* action_symbol = "amd_comgr_do_action";

std::atomic<void*> comgr_library = nullptr;

amd_comgr_status_t do_action(amd_comgr_action_kind_t kind, amd_comgr_action_info_t info,
                             amd_comgr_data_set_t input, amd_comgr_data_set_t result) {
  const auto perform =
      reinterpret_cast<decltype(&do_action)>(libc_dlsym()(comgr_library, action_symbol));
  // With the turn held, compiling is one step of the simulation, however long it takes.
  const copysim::preload::Turn turn;
  void* cache = turn ? dlopen("libcopysim_compile_cache.so", RTLD_NOW | RTLD_LOCAL) : nullptr;
  if (cache == nullptr) return perform(kind, info, input, result);

  using Cached = amd_comgr_status_t (*)(void*, decltype(perform), decltype(kind), decltype(info),
                                        decltype(input), decltype(result));
  const auto cached = reinterpret_cast<Cached>(libc_dlsym()(cache, "copysim_cached_action"));
  return cached(comgr_library, perform, kind, info, input, result);
}

void* look_up_action(void* library, const char* name) {
  void* found = libc_dlsym()(library, name);
  if (found == nullptr) return nullptr;
  // One process can have only one compiler cached.
  void* first = nullptr;
  const bool is_cached = comgr_library.compare_exchange_strong(first, library) || first == library;
  return is_cached ? reinterpret_cast<void*>(do_action) : found;
}

void* look_up_hsa_init(void* library, const char* name) {
  void* found = libc_dlsym()(library, name);
  if (const link_map* holder = copysim::library_at(found);
      holder != nullptr && holder != copysim::library_named(copysim::hsa_library)) {
    std::array<char, PATH_MAX + 256> message{};
    std::snprintf(message.data(), message.size(),
                  "the program opens %s by its path, and copysim cannot see what it does there. "
                  "Open libhsa-runtime64.so.1 by name",
                  holder->l_name);
    copysim::preload::report_bypass(message.data());
  }
  return found;
}

}  // namespace

/// Sanitizers call dlsym before their own `strcmp` works, but only with RTLD_NEXT or RTLD_DEFAULT.
extern "C" __attribute__((visibility("hidden"))) Lookup copysim_choose_dlsym(LoaderCall& call) {
  if (call.first == RTLD_NEXT || call.first == RTLD_DEFAULT) return libc_dlsym();
  copysim::preload::deep_binding::rebind();
  const std::string_view name = copysim::pointer_to<const char>(call.second);
  if (name == action_symbol) return look_up_action;
  return name == "hsa_init" ? look_up_hsa_init : libc_dlsym();
}

extern "C" __attribute__((visibility("hidden"))) decltype(&dlopen) copysim_choose_dlopen(
    LoaderCall& call) {
  using namespace copysim;
  const std::string_view name = call.first != nullptr ? static_cast<const char*>(call.first) : "";
  // Only the name with a version is the preloaded library's, whatever the caller's RPATH holds.
  if (name == "libhsa-runtime64.so") call.first = const_cast<char*>("libhsa-runtime64.so.1");
  if (base_name(name).starts_with(hip_library) || base_name(name).starts_with(hsa_library)) {
    preload::program_heap::open();
  }
  if ((call.second & RTLD_DEEPBIND) != 0) preload::deep_binding::expect();
  return COPYSIM_NEXT(dlopen);
}

COPYSIM_LOADER_HOOK(dlopen, copysim_choose_dlopen);
COPYSIM_LOADER_HOOK(dlsym, copysim_choose_dlsym);
// The HIP front's hook on dlsym passes calls on by this name.
COPYSIM_LOADER_HOOK(copysim_simulated_dlsym, copysim_choose_dlsym);
