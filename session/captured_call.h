#pragma once

#include <ucontext.h>

#include <array>
#include <cstdint>
#include <optional>

namespace copysim::session {

/// A system call that no hook saw, in which a thread waits for another thread of the process: a
/// futex inside libc or OpenMP, or a read from the process's own pipe. The scheduler can wait in
/// its place, and let the call go on when it would no longer block.
class CapturedCall {
 public:
  /// The number, and then the first arguments.
  using Words = std::array<std::uint64_t, 5>;

  /// On a private futex, with no time-out.
  static bool waits_for_thread(const Words& call);
  static std::optional<CapturedCall> of(const Words& call);
  /// The call that the kernel will restart once the signal's handler returns.
  static std::optional<CapturedCall> interrupted_in(const ucontext_t& context);

  [[nodiscard]] bool would_block() const;
  /// A signal's handler may end such a wait, so it is never a hang.
  [[nodiscard]] bool is_read() const;

 private:
  explicit CapturedCall(const Words& call) : m_call(call) {}

  Words m_call;
};

bool is_at_system_call(const ucontext_t& context);

}  // namespace copysim::session
