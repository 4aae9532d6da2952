#pragma once

#include <dlfcn.h>

/// In a simulated run, this loads a library without touching the program's heap.
extern "C" __attribute__((weak, visibility("default"))) void* copysim_open_library(
    const char* name);

namespace copysim {

/// Loads one of copysim's libraries into a program. Null, with `dlerror` set, if it cannot.
inline void* open_own_library(const char* name) {
  return copysim_open_library != nullptr ? copysim_open_library(name)
                                         : dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

}  // namespace copysim
