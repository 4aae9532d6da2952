#include <fmt/core.h>

#include <functional>

#include "model/amd/gfx9/bit_math.h"
#include "model/amd/gfx9/wave.h"
#include "model/device_error.h"

namespace copysim::model::gfx9 {
namespace {

/// A result that also sets SCC.
template <class T>
struct WithScc {
  T value;
  bool scc;
};

template <class T>
WithScc<T> nonzero(T value) {
  return {value, value != 0};
}

WithScc<u32> carry(u64 wide) { return {static_cast<u32>(wide), (wide >> 32) != 0}; }
WithScc<i32> overflow(i64 wide) { return {static_cast<i32>(wide), wide != static_cast<i32>(wide)}; }

template <class T>
T read(const Wave& wave, const Operand& operand) {
  if constexpr (std::is_same_v<T, bool>) {
    return wave.scc;
  } else {
    return wave.uniform<T>(operand);
  }
}

template <class Function, class Result, class... Arguments, std::size_t... Index>
void run(Wave& wave, const Instruction& instruction, std::size_t first_source,
         std::index_sequence<Index...> /*indices*/) {
  const Result result =
      Function{}(read<Arguments>(wave, instruction.operands[first_source + Index])...);
  if constexpr (std::is_same_v<Result, bool>) {
    wave.scc = result;
  } else if constexpr (requires { result.scc; }) {
    wave.set_scalar(instruction.operands[0], result.value);
    wave.scc = result.scc;
  } else {
    wave.set_scalar(instruction.operands[0], result);
  }
}

template <std::size_t FirstSource, class Function, class Result, class... Arguments>
Execute scalar_with(Result (Function::* /*signature*/)(Arguments...) const) {
  return [](Wave& wave, const Instruction& instruction) {
    run<Function, Result, Arguments...>(wave, instruction, FirstSource,
                                        std::index_sequence_for<Arguments...>{});
  };
}

/// The function's signature says how to read the operands. `bool` stands for SCC.
template <class Function>
Execute scalar(Function /*function*/) {
  return scalar_with<1>(&Function::operator());
}

/// For instructions whose first operand is a source too.
template <class Function>
Execute from_first(Function /*function*/) {
  return scalar_with<0>(&Function::operator());
}

template <class T>
void move(Wave& wave, const Instruction& instruction) {
  const bool plain = wave.is_plain(instruction.operands[1]);
  wave.set_scalar(instruction.operands[0], wave.uniform<T>(instruction.operands[1]));
  wave.mark(instruction.operands[0], plain);
}

template <class Combine>
Execute save_exec(Combine /*combine*/) {
  return [](Wave& wave, const Instruction& instruction) {
    const u64 before = wave.exec();
    const u64 after = Combine{}(wave.uniform<u64>(instruction.operands[1]), before);
    wave.set_scalar(instruction.operands[0], before);
    wave.set_pair(exec_register, after);
    wave.scc = after != 0;
  };
}

template <class Test>
Execute branch_if(Test /*test*/) {
  return [](Wave& wave, const Instruction& instruction) {
    const i64 words = static_cast<i16>(instruction.operands[0].as_32_bits);
    if (Test{}(wave)) wave.pc += words * sizeof(u32);
  };
}

/// The 16-bit constant of an SOPK instruction, extended as `T` asks.
template <class T>
T short_constant(T value) {
  return bit_field(value, 0, 16);
}

template <class T, class Compare>
void add_comparison(Opcodes& opcodes, std::string_view name, std::string_view type) {
  opcodes[fmt::format("s_cmp_{}_{}", name, type)] =
      from_first([](T a, T b) { return Compare{}(a, b); });
  if constexpr (sizeof(T) == sizeof(u32)) {
    opcodes[fmt::format("s_cmpk_{}_{}", name, type)] =
        from_first([](T a, T b) { return Compare{}(a, short_constant(b)); });
  }
}

template <class T>
void add_ordered(Opcodes& opcodes, std::string_view type) {
  add_comparison<T, std::equal_to<>>(opcodes, "eq", type);
  add_comparison<T, std::not_equal_to<>>(opcodes, "lg", type);
  add_comparison<T, std::less<>>(opcodes, "lt", type);
  add_comparison<T, std::less_equal<>>(opcodes, "le", type);
  add_comparison<T, std::greater<>>(opcodes, "gt", type);
  add_comparison<T, std::greater_equal<>>(opcodes, "ge", type);
  const auto add = [&](std::string_view name, Execute execute) {
    opcodes[fmt::format("s_{}_{}", name, type)] = execute;
  };
  add("min", scalar([](T a, T b) { return WithScc<T>{std::min(a, b), a < b}; }));
  add("max", scalar([](T a, T b) { return WithScc<T>{std::max(a, b), a > b}; }));
  add("mul_hi", scalar([](T a, T b) { return multiply_high(a, b); }));
  add("bfe",
      scalar([](T a, u32 field) { return nonzero(bit_field(a, field, field >> 16 & 127)); }));
}

template <class T>
void add_bitwise(Opcodes& opcodes, std::string_view type) {
  const auto add = [&](std::string_view name, Execute execute) {
    opcodes[fmt::format("s_{}_{}", name, type)] = execute;
  };
  add("mov", move<T>);
  add("cselect", scalar([](T a, T b, bool scc) { return scc ? a : b; }));
  add("not", scalar([](T a) { return nonzero<T>(~a); }));
  add("and", scalar([](T a, T b) { return nonzero<T>(a & b); }));
  add("or", scalar([](T a, T b) { return nonzero<T>(a | b); }));
  add("xor", scalar([](T a, T b) { return nonzero<T>(a ^ b); }));
  add("andn2", scalar([](T a, T b) { return nonzero<T>(a & ~b); }));
  add("orn2", scalar([](T a, T b) { return nonzero<T>(a | ~b); }));
  add("lshl", scalar([](T a, u32 count) { return nonzero(shift_left(a, count)); }));
  add("lshr", scalar([](T a, u32 count) { return nonzero(shift_right(a, count)); }));
  add("bitcmp0", from_first([](T a, u32 bit) { return (shift_right(a, bit) & 1) == 0; }));
  add("bitcmp1", from_first([](T a, u32 bit) { return (shift_right(a, bit) & 1) == 1; }));
}

void add_arithmetic(Opcodes& op) {
  op["s_add_u32"] = scalar([](u32 a, u32 b) { return carry(u64{a} + b); });
  op["s_sub_u32"] = scalar([](u32 a, u32 b) { return carry(u64{a} - b); });
  op["s_addc_u32"] = scalar([](u32 a, u32 b, bool scc) { return carry(u64{a} + b + u64{scc}); });
  op["s_subb_u32"] = scalar([](u32 a, u32 b, bool scc) { return carry(u64{a} - b - u64{scc}); });
  op["s_add_i32"] = scalar([](i32 a, i32 b) { return overflow(i64{a} + b); });
  op["s_sub_i32"] = scalar([](i32 a, i32 b) { return overflow(i64{a} - b); });
  op["s_mul_i32"] = scalar([](u32 a, u32 b) { return a * b; });
  op["s_ashr_i32"] = scalar([](i32 a, u32 count) { return nonzero(shift_right(a, count)); });
  op["s_ashr_i64"] = scalar([](i64 a, u32 count) { return nonzero(shift_right(a, count)); });
  op["s_addk_i32"] = from_first([](i32 a, i32 b) { return overflow(i64{a} + short_constant(b)); });
  op["s_mulk_i32"] =
      from_first([](u32 a, i32 b) { return a * static_cast<u32>(short_constant(b)); });
  op["s_movk_i32"] = [](Wave& wave, const Instruction& instruction) {
    wave.set_scalar(instruction.operands[0],
                    short_constant(wave.uniform<i32>(instruction.operands[1])));
    wave.mark(instruction.operands[0], true);
  };
}

void add_control(Opcodes& op) {
  op["s_and_saveexec_b64"] = save_exec([](u64 mask, u64 exec) { return mask & exec; });
  op["s_or_saveexec_b64"] = save_exec([](u64 mask, u64 exec) { return mask | exec; });
  op["s_andn2_saveexec_b64"] = save_exec([](u64 mask, u64 exec) { return mask & ~exec; });
  op["s_branch"] = branch_if([](const Wave&) { return true; });
  op["s_cbranch_scc0"] = branch_if([](const Wave& wave) { return !wave.scc; });
  op["s_cbranch_scc1"] = branch_if([](const Wave& wave) { return wave.scc; });
  op["s_cbranch_vccz"] = branch_if([](const Wave& wave) { return wave.pair(vcc_register) == 0; });
  op["s_cbranch_vccnz"] = branch_if([](const Wave& wave) { return wave.pair(vcc_register) != 0; });
  op["s_cbranch_execz"] = branch_if([](const Wave& wave) { return wave.exec() == 0; });
  op["s_cbranch_execnz"] = branch_if([](const Wave& wave) { return wave.exec() != 0; });
  op["s_getpc_b64"] = [](Wave& wave, const Instruction& instruction) {
    wave.set_scalar(instruction.operands[0], wave.pc);
  };
  op["s_nop"] = [](Wave&, const Instruction&) {};
  op["s_endpgm"] = [](Wave& wave, const Instruction&) { wave.ended = true; };
  op["s_trap"] = [](Wave&, const Instruction&) {
    throw DeviceError::fault("the kernel trapped, as after abort() or a failed assert");
  };
}

}  // namespace

void add_scalar_opcodes(Opcodes& opcodes) {
  add_ordered<u32>(opcodes, "u32");
  add_ordered<i32>(opcodes, "i32");
  add_comparison<u64, std::equal_to<>>(opcodes, "eq", "u64");
  add_comparison<u64, std::not_equal_to<>>(opcodes, "lg", "u64");
  add_bitwise<u32>(opcodes, "b32");
  add_bitwise<u64>(opcodes, "b64");
  add_arithmetic(opcodes);
  add_control(opcodes);
}

}  // namespace copysim::model::gfx9
