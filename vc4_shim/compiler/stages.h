#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "vc4_shim/device/kernel_code.h"

namespace llvm {
class Function;
class Instruction;
class Module;
}  // namespace llvm

/// What the compiler's files ask of each other.
namespace copysim::opencl {

/// What build logs call a program's own text.
inline constexpr const char* source_name = "<source>";

/// SPIR's address spaces.
enum AddressSpace : std::uint8_t { private_space, global_space, constant_space, local_space };

std::string to_bitcode(const llvm::Module& module);

/// Optimises one kernel of a linked program, lowers it and loads it. It consumes `module`.
std::shared_ptr<const KernelCode> generate(llvm::Module& module, const Signature& signature);

/// Puts a function `name`, of KernelCode::entry's type, in the place of `kernel`, which must call
/// no other. Nothing that is left depends on the size of a pointer. Throws BuildError.
void lower(llvm::Function& kernel, const char* name, KernelCode& code);

/// How many QPU instructions VC4C is likely to need, apart from those that reach memory.
std::uint32_t qpu_instructions(const llvm::Instruction& instruction);

}  // namespace copysim::opencl
