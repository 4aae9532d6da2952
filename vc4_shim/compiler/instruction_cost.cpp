// Guesses, from the QPU's instruction set: a vector costs what a scalar does, multiplication has
// 24 bits, and there is no division.

#include <llvm/IR/IntrinsicInst.h>

#include <algorithm>

#include "model/vc4/shape.h"
#include "vc4_shim/compiler/stages.h"

namespace copysim::opencl {
namespace {

using llvm::Instruction;
using model::vc4::branch_instructions;

/// An estimate from the special function unit, and Newton's steps.
constexpr std::uint32_t refined_estimate = 20;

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
    case Instruction::PtrToInt:
    case Instruction::Ret:
    case Instruction::ZExt: return 0;
    case Instruction::ExtractElement:
    case Instruction::InsertElement:
    case Instruction::Select:
    case Instruction::SExt:
    case Instruction::ShuffleVector: return 2;
    case Instruction::GetElementPtr:
      return std::max<std::uint32_t>(
          1, 2 * llvm::count_if(llvm::drop_begin(instruction.operands()), is_variable));
    case Instruction::Mul: return is_variable(instruction.getOperand(1)) ? 8 : 3;
    case Instruction::SDiv:
    case Instruction::SRem:
    case Instruction::UDiv:
    case Instruction::URem: return is_variable(instruction.getOperand(1)) ? 200 : 12;
    case Instruction::FDiv:
    case Instruction::FRem: return refined_estimate;
    case Instruction::Br: return instruction.getNumSuccessors() > 1 ? branch_instructions : 1;
    case Instruction::Switch: return (1 + branch_instructions) * instruction.getNumSuccessors() / 2;
    case Instruction::Call:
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
