#include "model/amd/gfx9/assembly.h"

#include <algorithm>
#include <bit>
#include <charconv>

namespace copysim::model::gfx9 {
namespace {

/// A SIMD is 16 lanes wide, and scalar instructions issue beside vector ones.
constexpr u8 vector_cycles = 4;
constexpr u8 scalar_cycles = 1;

const Opcodes& opcodes() {
  static const Opcodes* const all = [] {
    auto* table = new Opcodes;  // Outlives the static destructors, which kernels can.
    add_scalar_opcodes(*table);
    add_vector_opcodes(*table);
    add_memory_opcodes(*table);
    return table;
  }();
  return *all;
}

bool strip(std::string_view& text, std::string_view prefix, std::string_view suffix = "") {
  if (text.size() < prefix.size() + suffix.size() || !text.starts_with(prefix) ||
      !text.ends_with(suffix)) {
    return false;
  }
  text = text.substr(prefix.size(), text.size() - prefix.size() - suffix.size());
  return true;
}

template <class T, class... Base>
std::optional<T> whole_number(std::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  return error == std::errc{} && end == text.end() ? std::optional{value} : std::nullopt;
}

std::optional<i64> integer(std::string_view text) {
  const bool negative = strip(text, "-");
  const int base = strip(text, "0x") ? 16 : 10;
  const std::optional<u64> magnitude = whole_number<u64>(text, base);
  if (!magnitude) return std::nullopt;
  return static_cast<i64>(negative ? 0 - *magnitude : *magnitude);
}

std::optional<Operand> constant(std::string_view text) {
  if (const std::optional<i64> value = integer(text)) {
    // Inline constants are printed in decimal. A 32-bit literal is the high half of a double.
    const auto bits = static_cast<u64>(*value);
    return Operand{.kind = Operand::Kind::constant,
                   .as_32_bits = static_cast<u32>(bits),
                   .as_64_bits = bits,
                   .as_double = text.starts_with("0x") ? bits << 32 : bits};
  }
  if (const std::optional<double> value = whole_number<double>(text)) {
    return Operand{.kind = Operand::Kind::constant,
                   .as_32_bits = std::bit_cast<u32>(static_cast<float>(*value)),
                   .as_64_bits = std::bit_cast<u64>(*value),
                   .as_double = std::bit_cast<u64>(*value)};
  }
  return std::nullopt;
}

std::optional<Operand> special_register(std::string_view text) {
  const bool high = strip(text, "", "_hi");
  const bool whole = !high && !strip(text, "", "_lo");
  constexpr std::array<std::pair<std::string_view, u16>, 3> pairs{
      {{"vcc", vcc_register}, {"exec", exec_register}, {"flat_scratch", 102}}};
  for (const auto& [name, index] : pairs) {
    if (text != name) continue;
    return Operand{.kind = Operand::Kind::scalar,
                   .index = static_cast<u16>(index + (high ? 1 : 0)),
                   .count = static_cast<u16>(whole ? 2 : 1)};
  }
  return std::nullopt;
}

/// "v3" or "s[4:7]".
std::optional<Operand> numbered_register(std::string_view text) {
  const bool is_vector = strip(text, "v");
  if (!is_vector && !strip(text, "s")) return std::nullopt;
  strip(text, "[", "]");
  const std::size_t colon = text.find(':');
  const std::optional<u16> first = whole_number<u16>(text.substr(0, colon));
  const std::optional<u16> last =
      colon == std::string_view::npos ? first : whole_number<u16>(text.substr(colon + 1));
  if (!first || !last || *last >= (is_vector ? vector_registers : scalar_registers)) {
    return std::nullopt;
  }
  return Operand{.kind = is_vector ? Operand::Kind::vector : Operand::Kind::scalar,
                 .index = *first,
                 .count = static_cast<u16>(*last - *first + 1)};
}

std::optional<Operand> operand(std::string_view text) {
  if (text == "off") return Operand{};
  if (std::optional<Operand> value = constant(text)) return value;

  const bool negated = strip(text, "-") || strip(text, "neg(", ")");
  const bool sign_extended = strip(text, "sext(", ")");
  const bool absolute = strip(text, "|", "|");
  for (const auto parse : {numbered_register, special_register, constant}) {
    if (std::optional<Operand> result = parse(text)) {
      result->negated = negated;
      result->absolute = absolute;
      result->field.sign_extended = sign_extended;
      return result;
    }
  }
  return std::nullopt;
}

/// "BYTE_2", "WORD_1" or "DWORD".
bool select_field(std::string_view text, Field& field) {
  if (text == "DWORD") return true;
  field.bits = strip(text, "BYTE_") ? 8 : 16;
  strip(text, "WORD_");
  const std::optional<u8> index = whole_number<u8>(text);
  field.first_bit = index.value_or(0) * field.bits;
  return index.has_value();
}

bool apply_sdwa_modifier(std::string_view text, Instruction& instruction) {
  auto& operands = instruction.operands;
  // An instruction that writes a register and a mask lists both before its sources.
  const std::size_t first_source = operands[1].count == 2 ? 2 : 1;
  if (strip(text, "src0_sel:")) return select_field(text, operands[first_source].field);
  if (strip(text, "src1_sel:")) return select_field(text, operands[first_source + 1].field);
  if (strip(text, "dst_sel:")) return select_field(text, operands[0].field);
  if (!strip(text, "dst_unused:UNUSED_")) return false;
  operands[0].field.sign_extended = text == "SEXT";
  operands[0].field.keeps_the_rest = text == "PRESERVE";
  return true;
}

bool apply_modifier(std::string_view text, Instruction& instruction) {
  if (apply_sdwa_modifier(text, instruction)) return true;
  if (strip(text, "offset:")) {
    const std::optional<i64> offset = integer(text);
    instruction.offset = static_cast<i32>(offset.value_or(0));
    return offset.has_value();
  }
  if (strip(text, "op_sel:[", "]")) {
    for (std::size_t source = 0; 2 * source < text.size(); ++source) {
      if (text[2 * source] == '1') instruction.high_halves |= 1U << source;
    }
    return true;
  }
  // Cache policies and counters say nothing about results.
  constexpr std::array harmless{"glc", "slc", "scc", "vmcnt(", "lgkmcnt(", "expcnt("};
  return std::ranges::any_of(harmless, [&](const char* start) { return text.starts_with(start); });
}

std::string_view next_word(std::string_view& text) {
  std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  strip(word, "", ",");
  return word;
}

}  // namespace

std::optional<Instruction> parse_instruction(std::string_view text) {
  std::string_view mnemonic = next_word(text);
  for (const std::string_view encoding : {"_e32", "_e64", "_sdwa"}) strip(mnemonic, "", encoding);
  const auto known = opcodes().find(std::string{mnemonic});
  if (known == opcodes().end()) return std::nullopt;

  Instruction instruction{.execute = known->second,
                          .cycles = mnemonic.starts_with("s_") ? scalar_cycles : vector_cycles};
  for (std::size_t count = 0; !text.empty();) {
    const std::string_view word = next_word(text);
    const std::optional<Operand> parsed = operand(word);
    if (parsed && count < instruction.operands.size()) {
      instruction.operands[count++] = *parsed;
    } else if (!apply_modifier(word, instruction)) {
      return std::nullopt;
    }
  }
  if (instruction.high_halves != 0 && !mnemonic.starts_with("v_pk_")) return std::nullopt;
  return instruction;
}

}  // namespace copysim::model::gfx9
