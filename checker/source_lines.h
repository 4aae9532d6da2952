#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/address.h"

namespace copysim::checker {

/// Whose code a return address is in.
enum class Owner { program, copysim, rocr, hip, system };

/// What the dynamic linker knows of a stack, which is quick to ask.
struct Caller {
  static Caller of(std::span<const Address> stack);

  /// Of the first frame that is neither ours nor the C library's.
  Owner owner = Owner::program;
  /// The HIP function through which the program came, if any.
  std::string hip_call;
  /// The frames from the program's first one outwards.
  std::span<const Address> in_program;
};

struct SourceFrame {
  std::string function;
  /// "file.cpp:12", or without debug information the module's name.
  std::string place;
  /// In a header of the compiler's or the runtime's.
  bool is_library = false;
};

/// Reads the debug information of this process. Inlined calls get frames of their own.
std::vector<SourceFrame> source_frames(std::span<const Address> stack);

}  // namespace copysim::checker
