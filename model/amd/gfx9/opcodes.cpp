#include "model/amd/gfx9/opcodes.h"

#include <cstdlib>

namespace copysim::model::gfx9 {

Simd host_simd() {
#ifdef __x86_64__
  static const bool use_avx2 = [] {
    const char* const baseline = std::getenv("COPYSIM_BASELINE_CPU");
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           (baseline == nullptr || std::string_view{baseline} != "1");
  }();
  if (use_avx2) return Simd::avx2;
#endif
  return Simd::baseline;
}

const Opcodes& Opcodes::all() {
  static const Opcodes* const table = [] {
    auto* opcodes = new Opcodes;  // Outlives the static destructors, which kernels can.
    opcodes->add_uniform(add_scalar_opcodes);
    for (const auto add :
         {add_control_opcodes, add_integer_opcodes, add_float_opcodes, add_conversion_opcodes,
          add_comparison_opcodes, add_cross_lane_opcodes, add_memory_opcodes}) {
      add(*opcodes);
    }
    return opcodes;
  }();
  return *table;
}

const Opcode* Opcodes::find(std::string_view mnemonic) const {
  const auto found = m_by_mnemonic.find(std::string{mnemonic});
  return found == m_by_mnemonic.end() ? nullptr : &found->second;
}

Opcode& Opcodes::operator()(std::string_view first, std::string_view second, std::string_view third,
                            std::string_view fourth) {
  return m_by_mnemonic[std::string{first}.append(second).append(third).append(fourth)];
}

void Opcodes::add_uniform(void (*add)(Opcodes&)) {
  Opcodes uniform;
  add(uniform);
  for (auto& [mnemonic, opcode] : uniform.m_by_mnemonic) opcode.sharing = Sharing::once;
  m_by_mnemonic.merge(uniform.m_by_mnemonic);
}

}  // namespace copysim::model::gfx9
