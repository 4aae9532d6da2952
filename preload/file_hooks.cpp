// Files are outside the simulation. These hooks notice a program that polls one, and one that goes
// to the kernel driver by itself.

#include <dirent.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <string_view>

#include "common/next_symbol.h"
#include "preload/early_start.h"
#include "preload/file_polls.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): glibc's own names.

namespace {

using copysim::preload::note_file_check;

int checked(const char* path, int result) {
  note_file_check(path, result >= 0);
  return result;
}

int open_file(int folder, const char* path, int flags, mode_t mode) {
  // Tools such as rocminfo look for the driver before they call HSA. They are told that it is
  // there.
  if (path != nullptr && path == std::string_view{"/dev/kfd"}) path = "/dev/null";
  const int file = COPYSIM_NEXT(openat)(folder, path, flags, mode);
  const bool only_writes = (flags & O_ACCMODE) == O_WRONLY;
  return only_writes && file >= 0 ? file : checked(path, file);
}

}  // namespace

extern "C" {

int open(const char* path, int flags, ...) {
  va_list list;
  va_start(list, flags);
  const auto mode = va_arg(list, mode_t);
  va_end(list);
  return open_file(AT_FDCWD, path, flags, mode);
}

int openat(int folder, const char* path, int flags, ...) {
  va_list list;
  va_start(list, flags);
  const auto mode = va_arg(list, mode_t);
  va_end(list);
  return open_file(folder, path, flags, mode);
}

int __open_2(const char* path, int flags) { return open_file(AT_FDCWD, path, flags, 0); }

FILE* fopen(const char* path, const char* mode) {
  FILE* file = COPYSIM_NEXT(fopen)(path, mode);
  if (file == nullptr || mode[0] == 'r') note_file_check(path, file != nullptr);
  return file;
}

DIR* opendir(const char* path) {
  DIR* folder = COPYSIM_NEXT(opendir)(path);
  note_file_check(path, folder != nullptr);
  return folder;
}

int access(const char* path, int mode) noexcept {
  return checked(path, COPYSIM_NEXT(access)(path, mode));
}

int faccessat(int folder, const char* path, int mode, int flags) noexcept {
  return checked(path, COPYSIM_NEXT(faccessat)(folder, path, mode, flags));
}

int fstatat(int folder, const char* path, struct stat* about, int flags) noexcept {
  return checked(path, COPYSIM_NEXT(fstatat)(folder, path, about, flags));
}

int stat(const char* path, struct stat* about) noexcept {
  return checked(path, COPYSIM_NEXT(stat)(path, about));
}

int lstat(const char* path, struct stat* about) noexcept {
  return checked(path, COPYSIM_NEXT(lstat)(path, about));
}

int statx(int folder, const char* path, int flags, unsigned wanted, struct statx* about) noexcept {
  return checked(path, COPYSIM_NEXT(statx)(folder, path, flags, wanted, about));
}

/// What `stat` is in a program that was built before glibc 2.33.
int __xstat(int /*version*/, const char* path, struct stat* about) { return stat(path, about); }

int ioctl(int descriptor, unsigned long request, ...) noexcept {
  va_list list;
  va_start(list, request);
  void* argument = va_arg(list, void*);
  va_end(list);
  // The console's requests have the same letter, but no size.
  if (_IOC_TYPE(request) == 'K' && _IOC_SIZE(request) != 0) {
    copysim::preload::report_bypass(
        "the program calls the kernel driver, /dev/kfd, by itself or through a ROCr of its own, "
        "and copysim cannot see that work");
  }
  return COPYSIM_NEXT(ioctl)(descriptor, request, argument);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

// On x86-64, the functions for large files are the same ones.
asm(R"(
  .irp name, open, openat, fopen, fstatat, stat, lstat, __xstat
    .globl \name\()64
    .set \name\()64, \name
  .endr
  .globl __open64_2
  .set __open64_2, __open_2
)");
