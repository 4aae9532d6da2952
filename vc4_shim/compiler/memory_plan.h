#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "vc4_shim/device/kernel_code.h"

namespace llvm {
class Constant;
class DataLayout;
class Function;
class Value;
}  // namespace llvm

namespace copysim::opencl {

/// Gives a kernel's variables their addresses, and decides as VC4C does where its memory lives.
class MemoryPlan {
 public:
  /// The kernel must have no constant expressions. Throws BuildError.
  MemoryPlan(llvm::Function& kernel, KernelCode& code);

  /// Takes note of an access. Returns the number of the memory that it must be in, if that is
  /// known.
  std::uint32_t note_access(const llvm::Value* pointer, bool writes);
  /// Call it after the last access.
  void choose_local_memory();

  /// In the order of KernelCode::variables.
  [[nodiscard]] const std::vector<llvm::Value*>& variables() const { return m_variables; }

 private:
  void add_variable(llvm::Value& value);
  void write_constant(llvm::Constant& value, std::size_t variable, std::size_t offset);

  const llvm::DataLayout& m_layout;
  KernelCode& m_code;
  std::vector<llvm::Value*> m_variables;
  std::map<const llvm::Value*, std::uint32_t> m_numbers;
  std::vector<bool> m_is_ambiguous;  ///< By number: an access may be to it or to something else.
  std::uint64_t m_next_address;
};

}  // namespace copysim::opencl
