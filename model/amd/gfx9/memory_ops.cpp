#include <fmt/core.h>

#include <cstring>

#include "model/amd/gfx9/lanewise.h"
#include "model/amd/gfx9/wave_memory.h"

namespace copysim::model::gfx9 {
namespace {

/// An address is a register pair, or a 32-bit register added to a scalar base.
Lanes<Address> lane_addresses(const Wave& wave, const Operand& vector, const Operand& base,
                              i32 offset) {
  Lanes<Address> addresses;
  if (base.kind == Operand::Kind::none) {
    const Source<u64> source(wave, vector);
    for (u32 lane = 0; lane < wave_size; ++lane) addresses[lane] = source[lane] + offset;
  } else {
    const Source<u32> source(wave, vector);
    const Address start = wave.uniform<u64>(base) + offset;
    for (u32 lane = 0; lane < wave_size; ++lane) addresses[lane] = start + source[lane];
  }
  return addresses;
}

bool has_stride(const Lanes<Address>& addresses, u32 first, u32 end, u64 stride) {
  u64 mismatch = 0;
  Address expected = addresses[first];
  for (u32 lane = first; lane < end; ++lane, expected += stride) {
    mismatch |= addresses[lane] ^ expected;
  }
  return mismatch == 0;
}

/// Calls `move(lane, bytes)` for each active lane. Adjacent lanes that touch adjacent memory, or
/// all the same memory, are translated and charged as one block.
template <std::size_t Size, class Move>
void for_each_lane(Wave& wave, const Lanes<Address>& addresses, Access access, Move move) {
  for (u64 left = wave.exec(); left != 0;) {
    const u32 first = std::countr_zero(left);
    const u32 count = std::countr_one(left >> first);
    const u32 end = first + count;
    left = end == wave_size ? 0 : left & (all_lanes << end);

    if (has_stride(addresses, first, end, Size)) {
      std::byte* block = wave.memory->touch(wave, addresses[first], Bytes{Size * count}, access);
      for (u32 lane = first; lane < end; ++lane) move(lane, block + (lane - first) * Size);
    } else if (has_stride(addresses, first, end, 0)) {
      std::byte* shared = access == Access::read
                              ? wave.memory->read_cached(addresses[first], Bytes{Size})
                              : wave.memory->touch(wave, addresses[first], Bytes{Size}, access);
      for (u32 lane = first; lane < end; ++lane) move(lane, shared);
    } else {
      for (u32 lane = first; lane < end; ++lane) {
        move(lane, wave.memory->touch(wave, addresses[lane], Bytes{Size}, access));
      }
    }
  }
}

// NOLINTBEGIN(bugprone-signed-char-misuse): signed loads extend the sign.
/// Loads `Words` values of type `T` a lane, and extends each to fill a register.
template <class T, std::size_t Words>
void load(Wave& wave, const Instruction& instruction) {
  const auto& operands = instruction.operands;
  const Lanes<Address> addresses =
      lane_addresses(wave, operands[1], operands[2], instruction.offset);
  Lanes<u32>* registers = &wave.vectors[operands[0].index];
  for_each_lane<sizeof(T) * Words>(wave, addresses, Access::read,
                                   [registers](u32 lane, const std::byte* bytes) {
                                     for (std::size_t word = 0; word < Words; ++word) {
                                       T value;
                                       std::memcpy(&value, bytes + word * sizeof(T), sizeof(T));
                                       registers[word][lane] = static_cast<u32>(value);
                                     }
                                   });
  wave.mark(operands[0], true);
}
// NOLINTEND(bugprone-signed-char-misuse)

template <class T, std::size_t Words, u32 FirstBit = 0>
void store(Wave& wave, const Instruction& instruction) {
  const auto& operands = instruction.operands;
  const Lanes<Address> addresses =
      lane_addresses(wave, operands[0], operands[2], instruction.offset);
  const Lanes<u32>* registers = &wave.vectors[operands[1].index];
  if (wave.exec() != 0 && !wave.is_plain(operands[1])) wave.memory->note_computed_store();
  for_each_lane<sizeof(T) * Words>(
      wave, addresses, Access::write, [registers](u32 lane, std::byte* bytes) {
        for (std::size_t word = 0; word < Words; ++word) {
          const auto value = static_cast<T>(registers[word][lane] >> FirstBit);
          std::memcpy(bytes + word * sizeof(T), &value, sizeof(T));
        }
      });
}

void load_scalars(Wave& wave, const Instruction& instruction) {
  const auto& [result, base, offset, unused, also_unused] = instruction.operands;
  const i64 displacement = offset.kind == Operand::Kind::constant
                               ? static_cast<i64>(offset.as_64_bits)
                               : i64{wave.uniform<u32>(offset)} + instruction.offset;
  const Address address = align_down(wave.uniform<u64>(base) + displacement, Bytes{sizeof(u32)});
  const Bytes size{result.count * sizeof(u32)};
  std::memcpy(&wave.scalars[result.index], wave.memory->read_cached(address, size), size.count());
  wave.mark(result, true);
}

}  // namespace

void add_memory_opcodes(Opcodes& opcodes) {
  const auto add = [&](std::string_view name, Execute execute) {
    opcodes[fmt::format("global_{}", name)] = opcodes[fmt::format("flat_{}", name)] = execute;
  };
  add("load_ubyte", load<u8, 1>);
  add("load_sbyte", load<i8, 1>);
  add("load_ushort", load<u16, 1>);
  add("load_sshort", load<i16, 1>);
  add("load_dword", load<u32, 1>);
  add("load_dwordx2", load<u32, 2>);
  add("load_dwordx3", load<u32, 3>);
  add("load_dwordx4", load<u32, 4>);
  add("store_byte", store<u8, 1>);
  add("store_short", store<u16, 1>);
  add("store_byte_d16_hi", store<u8, 1, 16>);
  add("store_short_d16_hi", store<u16, 1, 16>);
  add("store_dword", store<u32, 1>);
  add("store_dwordx2", store<u32, 2>);
  add("store_dwordx3", store<u32, 3>);
  add("store_dwordx4", store<u32, 4>);

  for (const std::string_view width : {"", "x2", "x4", "x8", "x16"}) {
    opcodes[fmt::format("s_load_dword{}", width)] = load_scalars;
  }
  // Accesses take effect at once, so all that is left of a wait is its cost.
  opcodes["s_waitcnt"] = [](Wave& wave, const Instruction&) { wave.memory->wait_for_loads(wave); };
}

}  // namespace copysim::model::gfx9
