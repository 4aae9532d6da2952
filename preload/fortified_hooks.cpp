// What -D_FORTIFY_SOURCE turns the hooked calls into. glibc's own versions would go on to its
// internal functions, past every hook.

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <cwchar>

#undef fread_unlocked

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): glibc's own names.
extern "C" [[noreturn]] void __chk_fail();

namespace {

/// Returns `count`, unless so many items overflow the buffer.
size_t within(size_t room, size_t count, size_t item = 1) {
  if (size_t size = 0; __builtin_mul_overflow(count, item, &size) || size > room) __chk_fail();
  return count;
}

}  // namespace

extern "C" {

void* __memcpy_chk(void* to, const void* from, size_t size, size_t room) noexcept {
  return memcpy(to, from, within(room, size));
}

void* __memmove_chk(void* to, const void* from, size_t size, size_t room) noexcept {
  return memmove(to, from, within(room, size));
}

void* __mempcpy_chk(void* to, const void* from, size_t size, size_t room) noexcept {
  return mempcpy(to, from, within(room, size));
}

void* __memset_chk(void* to, int value, size_t size, size_t room) noexcept {
  return memset(to, value, within(room, size));
}

void __explicit_bzero_chk(void* to, size_t size, size_t room) noexcept {
  memset(to, 0, within(room, size));
}

wchar_t* __wmemcpy_chk(wchar_t* to, const wchar_t* from, size_t count, size_t room) noexcept {
  return wmemcpy(to, from, within(room, count));
}

wchar_t* __wmemmove_chk(wchar_t* to, const wchar_t* from, size_t count, size_t room) noexcept {
  return wmemmove(to, from, within(room, count));
}

wchar_t* __wmemset_chk(wchar_t* to, wchar_t value, size_t count, size_t room) noexcept {
  return wmemset(to, value, within(room, count));
}

ssize_t __read_chk(int file, void* buffer, size_t size, size_t room) {
  return read(file, buffer, within(room, size));
}

ssize_t __pread_chk(int file, void* buffer, size_t size, off_t offset, size_t room) {
  return pread(file, buffer, within(room, size), offset);
}

ssize_t __pread64_chk(int file, void* buffer, size_t size, off64_t offset, size_t room) {
  return pread(file, buffer, within(room, size), offset);
}

ssize_t __recv_chk(int socket, void* buffer, size_t size, size_t room, int flags) {
  return recv(socket, buffer, within(room, size), flags);
}

ssize_t __recvfrom_chk(int socket, void* buffer, size_t size, size_t room, int flags,
                       sockaddr* sender, socklen_t* length) {
  return recvfrom(socket, buffer, within(room, size), flags, sender, length);
}

size_t __fread_chk(void* buffer, size_t room, size_t item, size_t count, FILE* stream) {
  return fread(buffer, item, within(room, count, item), stream);
}

size_t __fread_unlocked_chk(void* buffer, size_t room, size_t item, size_t count, FILE* stream) {
  return fread_unlocked(buffer, item, within(room, count, item), stream);
}

int __poll_chk(pollfd* descriptors, nfds_t count, int timeout, size_t room) {
  return poll(descriptors, within(room, count, sizeof(pollfd)), timeout);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
