#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <unordered_map>

#include "common/address.h"

namespace copysim::model::gfx9 {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

/// Special registers have numbers among the scalar ones, as in the encoding.
inline constexpr u16 vcc_register = 106;
inline constexpr u16 exec_register = 126;
inline constexpr u16 scalar_registers = 128;
inline constexpr u16 vector_registers = 256;

/// The part of a register that an SDWA instruction reads or writes.
struct Field {
  u8 first_bit = 0;
  u8 bits = 32;
  bool sign_extended = false;
  bool keeps_the_rest = false;  ///< For a result. Otherwise the other bits are cleared.

  [[nodiscard]] bool is_whole() const { return bits == 32; }
};

struct Operand {
  enum class Kind : u8 { none, scalar, vector, constant };

  Kind kind = Kind::none;
  bool absolute = false;
  bool negated = false;
  Field field;
  u16 index = 0;
  u16 count = 0;  ///< Of registers.
  // A constant's bits depend on the type that the instruction wants.
  u32 as_32_bits = 0;
  u64 as_64_bits = 0;
  u64 as_double = 0;
};

struct Wave;
struct Instruction;
using Execute = void (*)(Wave&, const Instruction&);

struct Instruction {
  Execute execute = nullptr;
  /// In the order in which assembly lists them, results first.
  std::array<Operand, 5> operands{};
  i32 offset = 0;
  u8 high_halves = 0;  ///< `op_sel`: a bit for each source.
  u8 cycles = 0;
  Address address = 0;
  Address next_address = 0;
  // Found on first use, so that a wave never looks an instruction up twice.
  Instruction* next = nullptr;
  Instruction* jump = nullptr;
};

/// By mnemonic, without the suffix that names the encoding.
using Opcodes = std::unordered_map<std::string, Execute>;

void add_scalar_opcodes(Opcodes& opcodes);
void add_vector_opcodes(Opcodes& opcodes);
void add_memory_opcodes(Opcodes& opcodes);

}  // namespace copysim::model::gfx9
