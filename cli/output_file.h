#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "common/input_error.h"

namespace copysim::cli {

/// A file that appears whole or not at all, so a failure leaves any earlier one as it was.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path)
      : m_path(std::move(path)),
        m_draft(fmt::format("{}.{}.draft", m_path.string(), getpid())),
        m_stream(m_draft) {
    check();
  }
  ~OutputFile() {
    if (!m_is_published) unlink(m_draft.c_str());
  }
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  std::ostream& stream() { return m_stream; }
  /// Ends the writing, and says where the contents can be read until they are published.
  const std::filesystem::path& close() {
    if (m_stream.is_open()) m_stream.close();
    check();
    return m_draft;
  }
  void publish() {
    std::filesystem::rename(close(), m_path);
    m_is_published = true;
  }

 private:
  void check() const {
    if (m_stream.fail()) {
      throw InputError(fmt::format("cannot write {}: {}", m_path.string(), std::strerror(errno)));
    }
  }

  std::filesystem::path m_path;
  std::filesystem::path m_draft;
  std::ofstream m_stream;
  bool m_is_published = false;
};

inline void write_file(const std::filesystem::path& path, std::string_view text) {
  OutputFile file(path);
  file.stream() << text;
  file.publish();
}

}  // namespace copysim::cli
