#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace copysim::traces {

/// A file that is appended to through a shared mapping. Appending makes no system call, and what
/// was appended survives any death of the process. The file ends in padding of NUL bytes.
class MappedLog {
 public:
  /// Creates a file with a unique name in `directory`. Throws std::system_error.
  MappedLog(const std::filesystem::path& directory, std::string_view suffix);
  ~MappedLog();
  MappedLog(const MappedLog&) = delete;
  MappedLog& operator=(const MappedLog&) = delete;

  /// Throws std::system_error if the disk is full.
  void append(std::string_view text);

 private:
  void map_next_window();

  // The file is opened by name for each window, since programs close descriptors they do not own.
  std::string m_path;
  std::span<char> m_window;
  std::span<char> m_free;
  std::size_t m_file_size = 0;
};

}  // namespace copysim::traces
