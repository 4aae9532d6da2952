// Work-item ids, addresses and branches are as VC4C compiled them. The rest are guesses, from the
// QPU's instruction set: a vector costs what a scalar does, multiplication has 24 bits, and there
// is no division.

#include <llvm/IR/IntrinsicInst.h>

#include <algorithm>

#include "model/vc4/shape.h"
#include "vc4_shim/compiler/address_terms.h"
#include "vc4_shim/compiler/stages.h"

namespace copysim::opencl {
namespace {

using llvm::Instruction;
using model::vc4::branch_instructions;

/// An estimate from the special function unit, and Newton's steps.
constexpr std::uint32_t refined_estimate = 20;
/// With its comparison, a loop's test and branch are 8.
constexpr std::uint32_t conditional_branch = 7;

std::uint32_t item_instructions(const Instruction& call) {
  switch (item_value_of(call).value_or(item_global_id) / 3 * 3) {
    case item_global_id: return 5;
    case item_global_size: return 3;
    // Each is a byte of a uniform.
    case item_local_id:
    case item_local_size: return 2;
    default: return 1;
  }
}

/// A shift and an addition for each index. Addresses with the same index share the shift.
std::uint32_t address_instructions(const llvm::GetElementPtrInst& address) {
  const auto has_shifted = [&](const llvm::User* user) {
    const auto* other = llvm::dyn_cast<llvm::GetElementPtrInst>(user);
    return other != nullptr && other->getResultElementType() == address.getResultElementType() &&
           other->getParent() == address.getParent() && other->comesBefore(&address);
  };
  std::uint32_t count = 0;
  for (const llvm::Value* index : address.indices()) {
    if (!llvm::isa<llvm::Constant>(index))
      count += llvm::any_of(index->users(), has_shifted) ? 1 : 2;
  }
  return std::max(count, 1U);
}

std::uint32_t intrinsic_instructions(llvm::Intrinsic::ID id) {
  switch (id) {
    case llvm::Intrinsic::fmuladd:
    case llvm::Intrinsic::fma: return 3;
    case llvm::Intrinsic::cos:
    case llvm::Intrinsic::exp:
    case llvm::Intrinsic::exp2:
    case llvm::Intrinsic::log:
    case llvm::Intrinsic::log2:
    case llvm::Intrinsic::log10:
    case llvm::Intrinsic::sin:
    case llvm::Intrinsic::sqrt: return refined_estimate;
    default: return 2;
  }
}

std::uint32_t word_instructions(const Instruction& instruction) {
  const auto is_variable = [](const llvm::Value* value) {
    return !llvm::isa<llvm::Constant>(value);
  };
  switch (instruction.getOpcode()) {
    case Instruction::AddrSpaceCast:
    case Instruction::Alloca:
    case Instruction::BitCast:
    case Instruction::Freeze:
    case Instruction::IntToPtr:
    case Instruction::PHI:
    case Instruction::PtrToInt:
    case Instruction::Ret:
    case Instruction::ZExt: return 0;
    case Instruction::ExtractElement:
    case Instruction::InsertElement:
    case Instruction::Select:
    case Instruction::SExt:
    case Instruction::ShuffleVector: return 2;
    case Instruction::GetElementPtr:
      return address_instructions(llvm::cast<llvm::GetElementPtrInst>(instruction));
    case Instruction::Mul: return is_variable(instruction.getOperand(1)) ? 8 : 3;
    case Instruction::SDiv:
    case Instruction::SRem:
    case Instruction::UDiv:
    case Instruction::URem: return is_variable(instruction.getOperand(1)) ? 200 : 12;
    case Instruction::FDiv:
    case Instruction::FRem: return refined_estimate;
    case Instruction::Br: return instruction.getNumSuccessors() > 1 ? conditional_branch : 1;
    case Instruction::Switch: return (1 + branch_instructions) * instruction.getNumSuccessors() / 2;
    case Instruction::Call:
      if (is_device_call(instruction, "item")) return item_instructions(instruction);
      return intrinsic_instructions(llvm::cast<llvm::CallInst>(instruction).getIntrinsicID());
    default: return 1;
  }
}

}  // namespace

std::uint32_t qpu_instructions(const Instruction& instruction) {
  const bool is_long = instruction.getType()->getScalarSizeInBits() > 32;
  return word_instructions(instruction) * (is_long ? 3 : 1);
}

}  // namespace copysim::opencl
