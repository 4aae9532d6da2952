#include <cmath>

#include "model/amd/gfx9/shortcuts.h"

namespace copysim::model::gfx9 {
namespace {

void add_comparison(Opcodes& op, std::string_view name, std::string_view type, Opcode opcode) {
  op("v_cmp_", name, "_", type) = opcode;
  opcode.lanes.sets_exec = true;
  op("v_cmpx_", name, "_", type) = opcode;
}

/// A test and its opposite share a loop.
void add_opposites(Opcodes& op, std::string_view name, std::string_view opposite,
                   std::string_view type, Opcode opcode) {
  add_comparison(op, name, type, opcode);
  opcode.lanes.inverts_mask = true;
  add_comparison(op, opposite, type, opcode);
}

template <class T>
void add_integer_comparisons(Opcodes& op, std::string_view type) {
  add_opposites(op, "f", "t", type, lanewise([](T, T) { return false; }));
  add_opposites(op, "eq", "ne", type, steady([](T a, T b) { return a == b; }));
  add_opposites(op, "lt", "ge", type, linear([](T a, T b) { return a < b; }));
  add_opposites(op, "gt", "le", type, linear([](T a, T b) { return a > b; }));
}

template <class T>
void add_float_comparisons(Opcodes& op, std::string_view type, LaneFunction::Form form) {
  const auto add = [&](std::string_view name, std::string_view opposite, const Opcode& opcode) {
    add_opposites(op, name, opposite, type, in_form(form, opcode));
  };
  add("f", "tru", lanewise([](T, T) { return false; }));
  add("eq", "neq", hot([](T a, T b) { return a == b; }));
  add("lt", "nlt", hot([](T a, T b) { return a < b; }));
  add("le", "nle", hot([](T a, T b) { return a <= b; }));
  add("gt", "ngt", hot([](T a, T b) { return a > b; }));
  add("ge", "nge", hot([](T a, T b) { return a >= b; }));
  add("lg", "nlg", lanewise([](T a, T b) { return std::islessgreater(a, b); }));
  add("u", "o", lanewise([](T a, T b) { return std::isunordered(a, b); }));
}

/// The classes are the two kinds of NaN, and then the numbers from -infinity up.
template <class Bits, u32 FractionBits>
Opcode class_test() {
  return lanewise([](Bits bits, u32 classes) {
    constexpr u64 sign = u64{1} << (bits_in<Bits> - 1);
    constexpr u64 least_normal = u64{1} << FractionBits;
    constexpr u64 infinity = sign - least_normal;
    const u64 magnitude = bits & (sign - 1);
    if (magnitude > infinity) return has_lane(classes, (bits & least_normal / 2) != 0 ? 1 : 0);
    const u32 size = u32{magnitude > 0} + u32{magnitude >= least_normal} + (magnitude == infinity);
    return has_lane(classes, (bits & sign) != 0 ? 5 - size : 6 + size);
  });
}

}  // namespace

void add_comparison_opcodes(Opcodes& op) {
  add_integer_comparisons<u16>(op, "u16");
  add_integer_comparisons<i16>(op, "i16");
  add_integer_comparisons<u32>(op, "u32");
  add_integer_comparisons<i32>(op, "i32");
  add_integer_comparisons<u64>(op, "u64");
  add_integer_comparisons<i64>(op, "i64");
  add_float_comparisons<double>(op, "f16", LaneFunction::Form::half);
  add_float_comparisons<float>(op, "f32", LaneFunction::Form::direct);
  add_float_comparisons<double>(op, "f64", LaneFunction::Form::direct);
  add_comparison(op, "class", "f16", class_test<u16, 10>());
  add_comparison(op, "class", "f32", class_test<u32, 23>());
  add_comparison(op, "class", "f64", class_test<u64, 52>());
}

}  // namespace copysim::model::gfx9
