// VC4C waits for each TMU request before it makes the next. It does merge loads of one buffer
// into one request, as far as the 16 lanes go, if all work-items have them the same way apart.

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include "model/vc4/shape.h"
#include "vc4_shim/compiler/address_terms.h"
#include "vc4_shim/compiler/stages.h"

namespace copysim::opencl {
namespace {

std::uint32_t lanes_of(const llvm::Type* type) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  return vector != nullptr ? vector->getNumElements() : 1;
}

AddressTerms distance(const AddressTerms& from, const AddressTerms& to) {
  AddressTerms difference{.uniform = to.uniform, .constant = to.constant - from.constant};
  for (const auto& [value, scale] : from.uniform) {
    difference.uniform[value] -= scale;
    if (difference.uniform[value] == 0) difference.uniform.erase(value);
  }
  return difference;
}

struct Request {
  const llvm::Type* type = nullptr;
  std::uint32_t lanes = 0;
  AddressTerms last;
  std::optional<AddressTerms> stride;

  /// The stride must be even, unless the offsets are all constants.
  bool take(const llvm::LoadInst& load, const AddressTerms& address) {
    if (load.isVolatile() || load.getType() != type || address.base != last.base ||
        address.varying != last.varying || lanes + lanes_of(type) > model::vc4::lane_count) {
      return false;
    }
    const AddressTerms step = distance(last, address);
    if (stride && step != *stride && !(step.uniform.empty() && stride->uniform.empty())) {
      return false;
    }
    lanes += lanes_of(type);
    last = address;
    stride = step;
    return true;
  }
};

}  // namespace

Instructions find_merged_loads(const llvm::Function& kernel) {
  AddressAnalysis analysis(kernel.getParent()->getDataLayout());
  Instructions merged;
  for (const llvm::BasicBlock& block : kernel) {
    Request request;
    for (const llvm::Instruction& instruction : block) {
      if (is_device_call(instruction, "barrier")) request = {};
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
      if (load == nullptr || only_store_of(*load) != nullptr) continue;
      const unsigned space = load->getPointerAddressSpace();
      if (space == private_space || space == local_space) continue;

      const AddressTerms address = analysis.terms_of(load->getPointerOperand());
      if (request.take(*load, address)) {
        merged.insert(load);
      } else {
        request = {load->getType(), lanes_of(load->getType()), address};
      }
    }
  }
  return merged;
}

const llvm::StoreInst* only_store_of(const llvm::LoadInst& load) {
  const auto* store =
      load.hasOneUse() ? llvm::dyn_cast<llvm::StoreInst>(load.user_back()) : nullptr;
  if (store == nullptr || store->getValueOperand() != &load) return nullptr;
  for (const auto* next = load.getNextNode(); next != store; next = next->getNextNode()) {
    if (next == nullptr || next->mayWriteToMemory()) return nullptr;
  }
  return store;
}

}  // namespace copysim::opencl
