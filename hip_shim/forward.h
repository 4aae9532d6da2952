#pragma once

#include <array>
#include <atomic>
#include <span>

#include "hip_shim/front.h"

namespace copysim::hip {

/// More words than any recorded function has on the stack. Passing on a few too many does no harm,
/// so one signature serves them all.
struct StackWords {
  std::array<Word, 12> words;
};
using AnyFunction = Word(Word, Word, Word, Word, Word, Word, StackWords);

/// A function that the front exports.
struct EntryPoint {
  Function function;
  AnyFunction* own = nullptr;
  /// The one that the program would have called. It is found on first use.
  std::atomic<void*> real = nullptr;
};

std::span<EntryPoint> hip_entry_points();
std::span<EntryPoint> roctx_entry_points();

/// Null if no library that is loaded has it.
void* real_function(EntryPoint& entry);

/// Makes a HIP call, and tells the listener.
Word forward(EntryPoint& entry, const std::array<Word, 6>& registers, const StackWords& stack);

}  // namespace copysim::hip
