#pragma once

#include <dlfcn.h>

/// In a simulated run, this loads a library without touching the program's heap.
extern "C" __attribute__((weak, visibility("default"))) void* copysim_open_library(
    const char* name);

/// In a simulated run, this puts the run's variables back if the program has cleared them.
extern "C" __attribute__((weak, visibility("default"))) void copysim_restore_environment();

namespace copysim {

/// Loads one of copysim's libraries into a program. Null, with `dlerror` set, if it cannot.
inline void* open_own_library(const char* name) {
  return copysim_open_library != nullptr ? copysim_open_library(name)
                                         : dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

}  // namespace copysim
