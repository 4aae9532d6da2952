#include <cmath>

#include "model/amd/gfx9/float_math.h"
#include "model/amd/gfx9/shortcuts.h"

namespace copysim::model::gfx9 {
namespace {

/// Rounds toward zero, clamps to the integer's range, and turns NaN into zero.
template <class Integer>
Integer to_integer(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value)) return 0;
  return static_cast<Integer>(std::clamp<double>(value, Limits::min(), Limits::max()));
}

/// The largest integer stands for 1.
template <class Integer>
Integer to_normalised(double value) {
  return to_integer<Integer>(
      round_to_even(std::clamp(value, -1.0, 1.0) * std::numeric_limits<Integer>::max()));
}

template <class T>
void add_32_bit_conversions(Opcodes& op, std::string_view type) {
  op("v_cvt_f32_", type) = steady([](T a) { return static_cast<float>(a); });
  op("v_cvt_f64_", type) = hot([](T a) { return static_cast<double>(a); });
  op("v_cvt_", type, "_f32") = steady([](float a) { return to_integer<T>(a); });
  op("v_cvt_", type, "_f64") = lanewise([](double a) { return to_integer<T>(a); });
}

template <class T, class Wide>
void add_16_bit_conversions(Opcodes& op, std::string_view type, std::string_view wide) {
  op("v_cvt_f16_", type) = as_half(lanewise([](T a) { return static_cast<double>(a); }));
  op("v_cvt_", type, "_f16") = as_half(lanewise([](double a) { return to_integer<T>(a); }));
  op("v_cvt_norm_", type, "_f16") = as_half(lanewise([](double a) { return to_normalised<T>(a); }));
  op("v_cvt_pk_", type, "_", wide) =
      lanewise([](Wide a, Wide b) { return pack_halves(saturate<T>(a), saturate<T>(b)); });
  op("v_cvt_pknorm_", type, "_f32") = lanewise(
      [](float a, float b) { return pack_halves(to_normalised<T>(a), to_normalised<T>(b)); });
  op("v_cvt_pknorm_", type, "_f16") = as_half(lanewise(
      [](double a, double b) { return pack_halves(to_normalised<T>(a), to_normalised<T>(b)); }));
}

template <u32 Byte>
Opcode byte_to_float() {
  return lanewise([](i32 a) { return static_cast<float>(a >> 8 * Byte & 0xFF); });
}

}  // namespace

void add_conversion_opcodes(Opcodes& op) {
  add_32_bit_conversions<u32>(op, "u32");
  add_32_bit_conversions<i32>(op, "i32");
  add_16_bit_conversions<u16, u32>(op, "u16", "u32");
  add_16_bit_conversions<i16, i32>(op, "i16", "i32");

  op("v_cvt_f32_f64") = hot([](double a) { return static_cast<float>(a); });
  op("v_cvt_f64_f32") = hot([](float a) { return double{a}; });
  op("v_cvt_f32_f16") = as_half(op("v_cvt_f32_f64"));
  op("v_cvt_f16_f32") = as_half(op("v_cvt_f64_f32"));
  op("v_cvt_pkrtz_f16_f32") = lanewise(
      [](float a, float b) { return pack_halves(to_half_toward_zero(a), to_half_toward_zero(b)); });
  op("v_pack_b32_f16") = lanewise([](u16 a, u16 b) { return pack_halves(a, b); });

  op("v_cvt_flr_i32_f32") = lanewise([](float a) { return to_integer<i32>(std::floor(a)); });
  op("v_cvt_rpi_i32_f32") = lanewise([](float a) { return to_integer<i32>(std::floor(a + 0.5)); });
  op("v_cvt_off_f32_i4") =
      lanewise([](i32 a) { return static_cast<float>(bit_field(a, 0, 4)) / 16; });
  op("v_cvt_f32_ubyte0") = byte_to_float<0>();
  op("v_cvt_f32_ubyte1") = byte_to_float<1>();
  op("v_cvt_f32_ubyte2") = byte_to_float<2>();
  op("v_cvt_f32_ubyte3") = byte_to_float<3>();
  op("v_cvt_pk_u8_f32") = op("v_cvt_pkaccum_u8_f32") = lanewise([](float a, u32 byte, u32 rest) {
    const Field field{
        .first_bit = static_cast<u8>(byte % 4 * 8), .bits = 8, .keeps_the_rest = true};
    return insert(field, to_integer<u8>(round_to_even(a)), rest);
  });
  op("v_sat_pk_u8_i16") = lanewise([](i32 a) {
    return static_cast<u32>(saturate<u8>(static_cast<i16>(a)) | saturate<u8>(a >> 16) << 8);
  });
}

}  // namespace copysim::model::gfx9
