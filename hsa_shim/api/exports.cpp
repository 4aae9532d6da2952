// Each export jumps through a table, which points into a back end once one has been loaded.

#include <pthread.h>

#include <cstdlib>

#include "common/run_environment.h"
#include "hsa_shim/api/load_table.h"

using copysim::hsa::Table;

namespace {

void load_back_end();

/// Stands in for functions of any type, since it ignores its arguments.
hsa_status_t not_initialized() { return HSA_STATUS_ERROR_NOT_INITIALIZED; }

}  // namespace

extern "C" {

__attribute__((visibility("hidden"))) Table copysim_hsa_targets;

/// Debuggers look for this symbol. It stays empty, as there is no debugger support.
std::array<long, 5> _amdgpu_r_debug;  // NOLINT(*-reserved-identifier,*-identifier-naming)

/// Runs in place of an entry point that is called before there is a back end.
__attribute__((visibility("hidden"))) void* copysim_hsa_resolve(void** target) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_back_end);
  return *target != nullptr ? *target : reinterpret_cast<void*>(not_initialized);
}
}

namespace {

void load_back_end() {
  namespace run = copysim::run_environment;
  if (copysim_restore_environment != nullptr) copysim_restore_environment();
  const char* name = std::getenv(run::device_work_directory) != nullptr
                         ? "libcopysim_hsa_device.so"
                         : std::getenv(run::simulated_back_end);
  if (const Table* table = copysim::hsa::load_table(name)) copysim_hsa_targets = *table;
}

}  // namespace

// A jump passes on the arguments whatever they are, so the left-out functions need no declarations.
// No entry point takes a floating-point argument, so only the integer registers are saved.
asm(R"(
  .text
  copysim_hsa_first_call:
    .cfi_startproc
    .irp register, rdi, rsi, rdx, rcx, r8, r9, r9
      push %\register
      .cfi_adjust_cfa_offset 8
    .endr
    mov %r11, %rdi
    call copysim_hsa_resolve
    .irp register, r9, r9, r8, rcx, rdx, rsi, rdi
      pop %\register
      .cfi_adjust_cfa_offset -8
    .endr
    jmp *%rax
    .cfi_endproc

  .set copysim_hsa_slot, 0
  .macro copysim_hsa_export name
    .globl \name
    .type \name, @function
    \name:
      lea copysim_hsa_targets + copysim_hsa_slot(%rip), %r11
      cmpq $0, (%r11)
      je copysim_hsa_first_call
      jmp *(%r11)
    .size \name, . - \name
    .set copysim_hsa_slot, copysim_hsa_slot + 8
  .endm
)"
#define SIMULATED(name) "copysim_hsa_export " #name "\n"
#define NEWER(name, type) SIMULATED(name)
#define LEFT_OUT(name, feature) SIMULATED(name)
#include "hsa_shim/api/entry_points.inc"
);
