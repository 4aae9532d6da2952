#include "traces/mapped_log.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace copysim::traces {
namespace {

constexpr std::size_t window_size = 1 << 20;

[[noreturn]] void fail(int error, const std::string& path) {
  throw std::system_error(error, std::generic_category(), "cannot write the trace " + path);
}

}  // namespace

MappedLog::MappedLog(const std::filesystem::path& directory, std::string_view suffix)
    : m_path((directory / "XXXXXX").string().append(suffix)) {
  const int file = mkostemps(m_path.data(), static_cast<int>(suffix.size()), O_CLOEXEC);
  if (file < 0) fail(errno, m_path);
  close(file);
}

MappedLog::~MappedLog() { munmap(m_window.data(), m_window.size()); }

void MappedLog::append(std::string_view text) {
  while (!text.empty()) {
    if (m_free.empty()) map_next_window();
    const std::size_t count = text.copy(m_free.data(), m_free.size());
    m_free = m_free.subspan(count);
    text.remove_prefix(count);
  }
}

void MappedLog::map_next_window() {
  const int file = open(m_path.c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) fail(errno, m_path);
  const auto offset = static_cast<off_t>(m_file_size);
  // Claiming the blocks now turns a full disk into an error here, not a SIGBUS later.
  int error = posix_fallocate(file, offset, window_size);
  void* window = mmap(nullptr, window_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
  if (error == 0 && window == MAP_FAILED) error = errno;
  close(file);
  if (error != 0) fail(error, m_path);

  munmap(m_window.data(), m_window.size());
  m_window = m_free = {static_cast<char*>(window), window_size};
  m_file_size += window_size;
}

}  // namespace copysim::traces
