#include "model/amd/gfx9/program.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/amd/gfx9/assembly.h"
#include "model/amd/gfx9/disassembler.h"
#include "model/device_error.h"

namespace copysim::model::gfx9 {
namespace {

constexpr Bytes longest_instruction = 8_B;

u32 vector_granule(machine::Target target) { return target == machine::Target::gfx90a ? 8 : 4; }

}  // namespace

Program::Program(Context& context, NodeId gpu, Address descriptor)
    : m_context(context),
      m_gpu(gpu),
      m_descriptor(context.memory.object<KernelDescriptor>(gpu, descriptor, Access::read)),
      m_entry(descriptor + m_descriptor.entry_offset),
      m_vector_count(m_descriptor.vector_granules() * vector_granule(context.machine.gpu.target)) {}

Instruction& Program::at(Address address) {
  auto found = m_instructions.find(address);
  if (found == m_instructions.end()) found = m_instructions.emplace(address, decode(address)).first;
  return found->second;
}

Instruction Program::decode(Address address) {
  const View view = m_context.memory.view(m_gpu, address, Bytes{sizeof(u32)}, Access::read);
  const Bytes room{view.allocation->range.whole_pages().end - address};
  const std::optional<Disassembly> found =
      disassemble(m_context.machine.gpu.target,
                  {view.bytes.data(), std::min(room, longest_instruction).count()});
  const auto offset = static_cast<i64>(address - m_entry);
  if (!found) throw DeviceError::fault(fmt::format("illegal instruction at offset {}", offset));

  std::optional<Instruction> instruction = parse_instruction(found->text);
  if (!instruction) {
    throw DeviceError::unsupported(
        fmt::format("instruction `{}` at offset {}", found->text, offset));
  }
  for (const Operand& operand : instruction->operands) {
    if (operand.kind == Operand::Kind::vector &&
        operand.index + operand.count > i64{m_vector_count}) {
      throw DeviceError::fault(fmt::format("`{}` at offset {} is beyond the kernel's {} registers",
                                           found->text, offset, m_vector_count));
    }
  }
  instruction->address = address;
  instruction->next_address = address + found->size.count();
  return *instruction;
}

}  // namespace copysim::model::gfx9
