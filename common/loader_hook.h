#pragma once

#include <dlfcn.h>

#include <atomic>
#include <cstdint>

/// Hooks on `dlsym` and `dlopen`. Both go by their return address to tell who asks, so a hook only
/// chooses a function, and jumps to it.
namespace copysim {

using Lookup = void* (*)(void*, const char*);

/// The one that no hook stands before.
[[gnu::visibility("hidden")]] inline Lookup libc_dlsym() {
  static constinit std::atomic<void*> found = nullptr;
  if (found == nullptr) found = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
  return reinterpret_cast<Lookup>(found.load());
}

/// The call's arguments, where the hook has saved them. The chooser may change them.
struct LoaderCall {
  std::uintptr_t second;
  void* first;
};

}  // namespace copysim

/// Exports `name`. `chooser` is a hidden C function that takes a LoaderCall&.
// clang-format off
#define COPYSIM_LOADER_HOOK(name, chooser) \
  asm(".pushsection .text\n"               \
      ".globl " #name "\n"                 \
      ".type " #name ", @function\n"       \
      #name ":\n"                          \
      "  .cfi_startproc\n"                 \
      "  .irp register, rdi, rdi, rsi\n"   \
      "    push %\\register\n"             \
      "    .cfi_adjust_cfa_offset 8\n"     \
      "  .endr\n"                          \
      "  mov %rsp, %rdi\n"                 \
      "  call " #chooser "\n"              \
      "  .irp register, rsi, rdi, r11\n"   \
      "    pop %\\register\n"              \
      "    .cfi_adjust_cfa_offset -8\n"    \
      "  .endr\n"                          \
      "  jmp *%rax\n"                      \
      "  .cfi_endproc\n"                   \
      ".size " #name ", . - " #name "\n"   \
      ".popsection")
// clang-format on
