#include "session/spin_detector.h"

#include <algorithm>
#include <string_view>

namespace copysim::session {
namespace {

constexpr std::uint32_t repeated_samples_needed = 4;
constexpr std::size_t rounds_needed = 6;

/// Of the vector registers, and of the general ones before `end`.
std::size_t state_of(const mcontext_t& registers, int end) {
  const auto hash = [](const void* bytes, std::size_t size) {
    return std::hash<std::string_view>{}({static_cast<const char*>(bytes), size});
  };
  return hash(registers.gregs, end * sizeof(greg_t)) ^
         hash(registers.fpregs->_xmm, sizeof registers.fpregs->_xmm);
}

}  // namespace

bool SpinDetector::is_suspect(const mcontext_t& registers) {
  const std::size_t state = state_of(registers, REG_RIP);
  if (std::ranges::count(m_recent, state) != 0) return ++m_repeats >= repeated_samples_needed;
  m_repeats = 0;
  m_recent.at(m_samples++ % m_recent.size()) = state;
  return false;
}

SpinProof::Verdict SpinProof::after_step(const mcontext_t& registers) {
  m_states.at(m_steps++) = state_of(registers, REG_EFL + 1);
  const auto* const end = m_states.data() + m_steps;
  for (std::size_t period = 1; period * rounds_needed <= m_steps; ++period) {
    const auto* const begin = end - period * rounds_needed;
    if (std::equal(begin + period, end, begin)) return Verdict::spins;
  }
  return m_steps == m_states.size() ? Verdict::unproven : Verdict::open;
}

}  // namespace copysim::session
