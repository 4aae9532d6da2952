#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "vc4_shim/device/kernel_code.h"

namespace llvm {
class Constant;
class DataLayout;
class Function;
class Type;
class Value;
}  // namespace llvm

namespace copysim::opencl {

/// Gives a kernel's variables their addresses, and decides as VC4C does where its memory lives.
class MemoryPlan {
 public:
  /// The kernel must have no constant expressions. Throws BuildError.
  MemoryPlan(llvm::Function& kernel, KernelCode& code);

  /// A scalar or a vector. Bytes that are moved with no type have a size of 0.
  struct Element {
    std::uint32_t size = 0;
    std::uint32_t lanes = 1;

    bool operator==(const Element&) const = default;
  };

  [[nodiscard]] Element element_of(llvm::Type* type) const;

  /// Takes note of an access. Returns the number of the memory that it must be in, if that is
  /// known.
  std::uint32_t note_access(const llvm::Value* pointer, Element element, bool writes);
  /// Call it after the last access.
  void choose_local_memory();

  /// In the order of KernelCode::variables.
  [[nodiscard]] const std::vector<llvm::Value*>& variables() const { return m_variables; }

 private:
  struct Accesses {
    bool is_ambiguous = false;       ///< One may be to this memory or to another.
    std::optional<Element> element;  ///< Of all of them, or else of size 0.
  };

  void add_variable(llvm::Value& value);
  void write_constant(llvm::Constant& value, std::size_t variable, std::size_t offset);

  const llvm::DataLayout& m_layout;
  KernelCode& m_code;
  std::vector<llvm::Value*> m_variables;
  std::map<const llvm::Value*, std::uint32_t> m_numbers;
  std::vector<Accesses> m_accesses;  ///< By number.
  std::uint64_t m_next_address;
};

}  // namespace copysim::opencl
