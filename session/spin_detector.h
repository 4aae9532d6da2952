#pragma once

#include <ucontext.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace copysim::session {

/// Suspects a thread whose registers, sampled now and then, keep taking values that they had
/// before.
class SpinDetector {
 public:
  bool is_suspect(const mcontext_t& registers);

 private:
  std::array<std::size_t, 32> m_recent{};
  std::size_t m_samples = 0;
  std::uint32_t m_repeats = 0;
};

/// Follows a thread an instruction at a time. A loop that only counts in memory fools the samples,
/// but its flags never settle into a cycle.
class SpinProof {
 public:
  enum class Verdict { open, spins, unproven };

  Verdict after_step(const mcontext_t& registers);

 private:
  std::array<std::size_t, 1024> m_states{};  ///< Enough for an unoptimised loop.
  std::size_t m_steps = 0;
};

}  // namespace copysim::session
