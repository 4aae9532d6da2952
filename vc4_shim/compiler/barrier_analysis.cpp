// Which barriers VC4C adds to a kernel, and which of the kernel's own order nothing.

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <algorithm>

#include "vc4_shim/compiler/address_terms.h"
#include "vc4_shim/compiler/stages.h"

namespace copysim::opencl {
namespace {

using llvm::dyn_cast;

struct SharedAccess {
  const llvm::Value* pointer = nullptr;
  std::uint64_t size = 0;  ///< 0 if it is not known.
  bool writes = false;
};

/// What an instruction does to global and local memory.
std::vector<SharedAccess> shared_accesses(const llvm::Instruction& instruction) {
  const llvm::DataLayout& layout = instruction.getModule()->getDataLayout();
  const auto operand = [&](unsigned index) { return instruction.getOperand(index); };
  const auto size_of = [&](const llvm::Value* value) -> std::uint64_t {
    return layout.getTypeStoreSize(value->getType());
  };
  const auto literal = [&](unsigned index) -> std::uint64_t {
    const auto* constant = dyn_cast<llvm::ConstantInt>(operand(index));
    return constant != nullptr ? constant->getZExtValue() : 0;
  };

  std::vector<SharedAccess> all;
  if (llvm::isa<llvm::LoadInst>(instruction)) {
    all = {{operand(0), size_of(&instruction), false}};
  } else if (llvm::isa<llvm::StoreInst>(instruction)) {
    all = {{operand(1), size_of(operand(0)), true}};
  } else if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)) {
    all = {{operand(0), size_of(operand(1)), true}};
  } else if (llvm::isa<llvm::MemSetInst>(instruction)) {
    all = {{operand(0), literal(2), true}};
  } else if (llvm::isa<llvm::MemTransferInst>(instruction)) {
    all = {{operand(0), literal(2), true}, {operand(1), literal(2), false}};
  } else if (is_device_call(instruction, "copy_")) {
    all = {{operand(0), 0, true}, {operand(1), 0, false}};
  }
  std::erase_if(all, [](const SharedAccess& access) {
    const unsigned space = access.pointer->getType()->getPointerAddressSpace();
    return space != global_space && space != local_space;
  });
  return all;
}

/// The ItemValue that alone chooses the element, if consecutive ones leave room for `size` bytes.
std::optional<std::uint32_t> index_of(const AddressTerms& address, std::uint64_t size) {
  const bool varies = !address.varying.empty();
  const AddressTerms::Terms& terms = varies ? address.varying : address.uniform;
  if (terms.size() != 1 || size == 0) return std::nullopt;
  const auto [value, scale] = *terms.begin();
  const std::optional<std::uint32_t> item = item_value_of(*value);
  if (!item || *item >= item_local_size || scale < static_cast<std::int64_t>(size)) return {};
  return item;
}

/// Notes whether one work-item could reach an element of `object` that another has written.
void review_memory(const llvm::Value* object, const std::vector<SharedAccess>& accesses,
                   AddressAnalysis& analysis, GroupBarrier& barrier) {
  if (std::ranges::none_of(accesses, &SharedAccess::writes)) return;
  const bool is_local = object->getType()->getPointerAddressSpace() == local_space;
  const AddressTerms first = analysis.terms_of(accesses.front().pointer);
  for (const SharedAccess& access : accesses) {
    const AddressTerms address = analysis.terms_of(access.pointer);
    const std::optional<std::uint32_t> index = index_of(address, access.size);
    const bool is_own = index && address.base == object &&
                        llvm::isa<llvm::Argument, llvm::GlobalVariable>(object) &&
                        address.varying.empty() == first.varying.empty();
    // The next group uses the same local memory, so there the element must be the very same.
    if (!is_own ||
        (is_local && (address != first || *index >= item_global_id || !address.uniform.empty()))) {
      barrier.is_needed = true;
    } else if (is_local) {
      barrier.indexing_dimensions |= 1U << (*index - item_local_id);
    }
  }
}

bool reads_an_id(const llvm::Instruction& instruction) {
  if (is_device_call(instruction, "barrier")) return true;
  return is_device_call(instruction, "item") &&
         item_value_of(instruction).value_or(item_local_id) < item_local_size;
}

}  // namespace

GroupBarrier find_group_barrier(const llvm::Function& kernel) {
  GroupBarrier barrier;
  if (llvm::none_of(llvm::instructions(kernel), reads_an_id)) return barrier;

  std::map<const llvm::Value*, std::vector<SharedAccess>> by_object;
  for (const llvm::Instruction& instruction : llvm::instructions(kernel)) {
    for (const SharedAccess& access : shared_accesses(instruction)) {
      llvm::SmallVector<const llvm::Value*> objects;
      llvm::getUnderlyingObjects(access.pointer, objects, nullptr, 0);
      for (const llvm::Value* object : objects) {
        by_object[object].push_back(access);
        // A pointer that was loaded or computed could lead anywhere.
        barrier.is_needed |= !llvm::isa<llvm::Argument, llvm::Constant>(object);
      }
    }
  }
  AddressAnalysis analysis(kernel.getParent()->getDataLayout());
  for (const auto& [object, accesses] : by_object)
    review_memory(object, accesses, analysis, barrier);
  return barrier;
}

Instructions find_needless_barriers(const llvm::Function& kernel) {
  // OpenCL demands a wait after the last async copy, whatever it orders.
  const bool copies = llvm::any_of(llvm::instructions(kernel), [](const llvm::Instruction& each) {
    return is_device_call(each, "begin_async");
  });
  Instructions needless;
  for (const llvm::BasicBlock& block : kernel) {
    const llvm::Instruction* last_barrier = nullptr;
    for (const llvm::Instruction& instruction : block) {
      if (is_device_call(instruction, "barrier")) {
        if (last_barrier != nullptr) needless.insert(&instruction);
        last_barrier = &instruction;
      } else if (!shared_accesses(instruction).empty()) {
        last_barrier = nullptr;
      } else if (llvm::isa<llvm::ReturnInst>(instruction) && last_barrier != nullptr && !copies) {
        needless.insert(last_barrier);
      }
    }
  }

  // Unrolling and inlining make many of one barrier in the source, and it may be needed once.
  const auto place_of = [](const llvm::Instruction& barrier) {
    const llvm::DILocation* place = barrier.getDebugLoc();
    return place != nullptr ? std::pair{place->getLine(), place->getColumn()} : std::pair{0U, 0U};
  };
  for (const llvm::Instruction& kept : llvm::instructions(kernel)) {
    if (!is_device_call(kept, "barrier") || needless.contains(&kept)) continue;
    std::erase_if(needless, [&](const auto* other) { return place_of(*other) == place_of(kept); });
  }
  return needless;
}

}  // namespace copysim::opencl
