#include "session/captured_call.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <string_view>

#include "common/address.h"

namespace copysim::session {
namespace {

/// How far beyond a pipe's reading end its writing end is looked for.
constexpr int descriptors_searched = 256;

bool has_children() {
  siginfo_t info{};
  return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

bool holds_writing_end(int reader, const struct stat& pipe) {
  for (int file = 0; file < reader + descriptors_searched; ++file) {
    struct stat other {};
    if (file != reader && fstat(file, &other) == 0 && other.st_ino == pipe.st_ino &&
        other.st_dev == pipe.st_dev && (fcntl(file, F_GETFL) & O_ACCMODE) == O_WRONLY) {
      return true;
    }
  }
  return false;
}

bool is_event_counter(int file) {
  std::array<char, 32> path{};
  std::array<char, 32> target{};
  std::snprintf(path.data(), path.size(), "/proc/self/fd/%d", file);
  return readlink(path.data(), target.data(), target.size() - 1) > 0 &&
         std::string_view{target.data()} == "anon_inode:[eventfd]";
}

bool is_fed_by_this_process(int file) {
  struct stat about {};
  if (fstat(file, &about) != 0 || has_children()) return false;
  if (S_ISFIFO(about.st_mode)) return holds_writing_end(file, about);
  if (!S_ISSOCK(about.st_mode)) return is_event_counter(file);
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(file, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == getpid();
}

}  // namespace

bool CapturedCall::waits_for_thread(const Words& call) {
  const int operation = static_cast<int>(call[2]) & ~FUTEX_CLOCK_REALTIME;
  return call[0] == SYS_futex && call[4] == 0 &&
         (operation == FUTEX_WAIT_PRIVATE || operation == FUTEX_WAIT_BITSET_PRIVATE);
}

std::optional<CapturedCall> CapturedCall::of(const Words& call) {
  if (waits_for_thread(call) ||
      (call[0] == SYS_read && is_fed_by_this_process(static_cast<int>(call[1])))) {
    return CapturedCall{call};
  }
  return std::nullopt;
}

bool is_at_system_call(const ucontext_t& context) {
  const auto* code = pointer_to<const std::uint8_t>(context.uc_mcontext.gregs[REG_RIP]);
  return code[0] == 0x0F && code[1] == 0x05;
}

std::optional<CapturedCall> CapturedCall::interrupted_in(const ucontext_t& context) {
  if (!is_at_system_call(context)) return std::nullopt;
  Words call{};
  auto* word = call.begin();
  for (const int name : {REG_RAX, REG_RDI, REG_RSI, REG_RDX, REG_R10}) {
    *word++ = context.uc_mcontext.gregs[name];
  }
  // A read that was only about to start may be one that never blocks.
  if (call[0] == SYS_read && (fcntl(static_cast<int>(call[1]), F_GETFL) & O_NONBLOCK) != 0) {
    return std::nullopt;
  }
  return of(call);
}

bool CapturedCall::is_read() const { return m_call[0] == SYS_read; }

bool CapturedCall::would_block() const {
  if (!is_read()) {
    return *pointer_to<const volatile std::uint32_t>(m_call[1]) ==
           static_cast<std::uint32_t>(m_call[3]);
  }
  pollfd file{.fd = static_cast<int>(m_call[1]), .events = POLLIN};
  // Unlike poll, the bare call is no cancellation point.
  return syscall(SYS_poll, &file, 1, 0) <= 0;
}

}  // namespace copysim::session
