// The kernel reads and writes the program's buffers too, and fails on a page that is guarded.

#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdio>
#include <span>

#include "common/next_symbol.h"
#include "preload/file_polls.h"
#include "preload/simulator.h"

// With optimisation, glibc makes macros of these.
#undef fread_unlocked
#undef fwrite_unlocked

namespace {

using copysim::preload::Turn;

enum class Buffer { filled, drained };

/// `call` returns how many items of `item` bytes it has moved.
auto moving(const char* name, Buffer use, const void* buffer, std::size_t count, auto call,
            std::size_t item = 1) {
  const auto address = reinterpret_cast<std::uintptr_t>(buffer);
  const auto* simulator = copysim::preload::simulator_for_caller();
  if (simulator == nullptr || !simulator->may_be_watched(address)) return call();
  if (const Turn turn; turn) turn->uncover(address, count * item);
  const auto moved = call();
  if (const Turn turn; turn && moved > 0) {
    turn->check_access(name, use == Buffer::filled ? buffer : nullptr,
                       use == Buffer::drained ? buffer : nullptr, moved * item);
  }
  return moved;
}

/// The same, for several buffers. They are checked whole, and beforehand.
void moving_pieces(const char* name, Buffer use, const iovec* pieces, int count) {
  for (const iovec& piece : std::span(pieces, count < 0 || count > UIO_MAXIOV ? 0 : count)) {
    moving(name, use, piece.iov_base, piece.iov_len, [&] { return piece.iov_len; });
  }
}

}  // namespace

extern "C" {

ssize_t read(int file, void* buffer, size_t size) {
  const ssize_t count = moving("read", Buffer::filled, buffer, size,
                               [&] { return COPYSIM_NEXT(read)(file, buffer, size); });
  if (count < 0 && errno == EAGAIN) copysim::preload::note_descriptor_check(file, false);
  if (count == 0 && size != 0) copysim::preload::note_descriptor_check(file, true);
  return count;
}

ssize_t write(int file, const void* buffer, size_t size) {
  return moving("write", Buffer::drained, buffer, size,
                [&] { return COPYSIM_NEXT(write)(file, buffer, size); });
}

ssize_t pread(int file, void* buffer, size_t size, off_t offset) {
  return moving("pread", Buffer::filled, buffer, size,
                [&] { return COPYSIM_NEXT(pread)(file, buffer, size, offset); });
}

ssize_t pwrite(int file, const void* buffer, size_t size, off_t offset) {
  return moving("pwrite", Buffer::drained, buffer, size,
                [&] { return COPYSIM_NEXT(pwrite)(file, buffer, size, offset); });
}

ssize_t pread64(int file, void* buffer, size_t size, off64_t offset) {
  return pread(file, buffer, size, offset);
}

ssize_t pwrite64(int file, const void* buffer, size_t size, off64_t offset) {
  return pwrite(file, buffer, size, offset);
}

ssize_t recv(int socket, void* buffer, size_t size, int flags) {
  return moving("recv", Buffer::filled, buffer, size,
                [&] { return COPYSIM_NEXT(recv)(socket, buffer, size, flags); });
}

ssize_t send(int socket, const void* buffer, size_t size, int flags) {
  return moving("send", Buffer::drained, buffer, size,
                [&] { return COPYSIM_NEXT(send)(socket, buffer, size, flags); });
}

size_t fread(void* buffer, size_t item, size_t count, FILE* stream) {
  const auto call = [&] { return COPYSIM_NEXT(fread)(buffer, item, count, stream); };
  return moving("fread", Buffer::filled, buffer, count, call, item);
}

size_t fwrite(const void* buffer, size_t item, size_t count, FILE* stream) {
  const auto call = [&] { return COPYSIM_NEXT(fwrite)(buffer, item, count, stream); };
  return moving("fwrite", Buffer::drained, buffer, count, call, item);
}

size_t fread_unlocked(void* buffer, size_t item, size_t count, FILE* stream) {
  const auto call = [&] { return COPYSIM_NEXT(fread_unlocked)(buffer, item, count, stream); };
  return moving("fread", Buffer::filled, buffer, count, call, item);
}

size_t fwrite_unlocked(const void* buffer, size_t item, size_t count, FILE* stream) {
  const auto call = [&] { return COPYSIM_NEXT(fwrite_unlocked)(buffer, item, count, stream); };
  return moving("fwrite", Buffer::drained, buffer, count, call, item);
}

ssize_t recvfrom(int socket, void* buffer, size_t size, int flags, sockaddr* sender,
                 socklen_t* length) {
  return moving("recvfrom", Buffer::filled, buffer, size, [&] {
    return COPYSIM_NEXT(recvfrom)(socket, buffer, size, flags, sender, length);
  });
}

ssize_t sendto(int socket, const void* buffer, size_t size, int flags, const sockaddr* receiver,
               socklen_t length) {
  return moving("sendto", Buffer::drained, buffer, size, [&] {
    return COPYSIM_NEXT(sendto)(socket, buffer, size, flags, receiver, length);
  });
}

/// std::ofstream writes large blocks this way.
ssize_t writev(int file, const iovec* pieces, int count) {
  moving_pieces("writev", Buffer::drained, pieces, count);
  return COPYSIM_NEXT(writev)(file, pieces, count);
}

ssize_t readv(int file, const iovec* pieces, int count) {
  moving_pieces("readv", Buffer::filled, pieces, count);
  return COPYSIM_NEXT(readv)(file, pieces, count);
}

}  // extern "C"
