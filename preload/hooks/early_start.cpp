#include "preload/hooks/early_start.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <string_view>

#include "common/own_library.h"
#include "common/run_environment.h"
#include "preload/hooks/simulator.h"

namespace copysim::preload {
namespace {

bool program_links_gpu_runtime() {
  const ElfW(Dyn)* const entries = _r_debug.r_map->l_ld;
  const char* strings = nullptr;
  for (const auto* entry = entries; entry->d_tag != DT_NULL; ++entry) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader has made it an address.
    if (entry->d_tag == DT_STRTAB) strings = reinterpret_cast<const char*>(entry->d_un.d_ptr);
  }
  for (const auto* entry = entries; strings != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != DT_NEEDED) continue;
    const std::string_view name = strings + entry->d_un.d_val;
    if (name.starts_with("libamdhip64.") || name.starts_with("libhsa-runtime64.")) return true;
  }
  return false;
}

}  // namespace

void start_scheduling_if_gpu_program() {
  static constinit std::atomic<bool> has_tried = false;
  if (attached_simulator != nullptr || simulator_depth != 0 || has_tried.exchange(true)) return;
  if (std::getenv(run_environment::work_directory) == nullptr ||
      std::getenv(run_environment::device_work_directory) != nullptr ||
      !program_links_gpu_runtime()) {
    return;
  }
  if (void* library = copysim_open_library("libcopysim_simulator.so")) {
    reinterpret_cast<decltype(&copysim_start_scheduling)>(
        dlsym(library, "copysim_start_scheduling"))();
  }
}

}  // namespace copysim::preload
