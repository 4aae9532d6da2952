#pragma once

#include <cstdint>
#include <map>
#include <optional>

namespace llvm {
class DataLayout;
class Value;
}  // namespace llvm

namespace copysim::opencl {

/// An address as a base and a sum, as far as VC4C takes one apart. It follows additions and
/// products with constants, but not the `or` that the optimiser makes of `2 * i + 1`.
struct AddressTerms {
  /// The bytes for each unit of a value.
  using Terms = std::map<const llvm::Value*, std::int64_t>;

  const llvm::Value* base = nullptr;
  Terms varying;
  Terms uniform;  ///< The same for all work-items of a group.
  std::int64_t constant = 0;

  bool operator==(const AddressTerms&) const = default;
};

/// Whether `value` calls one of builtins/base.cl's __copysim functions.
bool is_device_call(const llvm::Value& value, const char* name);

/// The ItemValue that a call reads, or that a term stands for, if that is known.
std::optional<std::uint32_t> item_value_of(const llvm::Value& value);

class AddressAnalysis {
 public:
  explicit AddressAnalysis(const llvm::DataLayout& layout) : m_layout(layout) {}

  AddressTerms terms_of(const llvm::Value* pointer);

 private:
  void add(AddressTerms& sum, const llvm::Value* value, std::int32_t scale);
  bool is_uniform(const llvm::Value* value);

  const llvm::DataLayout& m_layout;
  std::map<const llvm::Value*, bool> m_is_uniform;
  /// The first call that read each ItemValue, which stands for all that do.
  std::map<std::uint32_t, const llvm::Value*> m_readers;
  std::uint32_t m_budget = 0;  ///< Values that are used twice could take exponential time.
};

}  // namespace copysim::opencl
