#pragma once

#include <dlfcn.h>

#include <cstdio>

#include "common/own_library.h"
#include "hsa_shim/api/table.h"

namespace copysim::hsa {

/// The entry points of the back end in `library`. If there is none, says why and returns null.
inline const Table* load_table(const char* library) {
  void* handle = library != nullptr ? open_own_library(library) : nullptr;
  void* table_of = handle != nullptr ? dlsym(handle, "copysim_hsa_table") : nullptr;
  if (table_of != nullptr) return reinterpret_cast<decltype(&copysim_hsa_table)>(table_of)();
  std::fprintf(stderr, "copysim: %s\n",
               library != nullptr ? dlerror() : "this library works only under `copysim run`");
  return nullptr;
}

}  // namespace copysim::hsa
