// Tools such as rocminfo look for the kernel driver before they call HSA. They are told that it is
// there.

#include <fcntl.h>

#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "common/next_symbol.h"

namespace {

bool is(const char* text, const char* expected) {
  return text != nullptr && std::strcmp(text, expected) == 0;
}

}  // namespace

extern "C" {

int open(const char* path, int flags, ...) {
  va_list list;
  va_start(list, flags);
  const auto mode = va_arg(list, mode_t);
  va_end(list);
  return COPYSIM_NEXT(open)(is(path, "/dev/kfd") ? "/dev/null" : path, flags, mode);
}

FILE* popen(const char* command, const char* mode) {
  return COPYSIM_NEXT(popen)(is(command, "lsmod | grep amdgpu") ? "echo amdgpu" : command, mode);
}

}  // extern "C"
