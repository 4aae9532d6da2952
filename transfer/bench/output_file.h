#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <ext/stdio_filebuf.h>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

/// How the bench and the `copysim` command write their files. It is here because `transfer/` also
/// builds alone.
namespace copysim {

/// One of our formats. A file's start tells it from what someone else wrote.
struct FileKind {
  std::string_view name;                       ///< "a trace".
  bool (*recognises)(std::string_view start);  ///< The text is without its white space.

  /// Whether `file` is a regular file of this kind, or a link to one.
  [[nodiscard]] bool describes(const std::filesystem::path& file) const {
    if (!is_regular_file(file)) return false;
    std::string start(1 << 16, '\0');
    start.resize(std::ifstream(file).read(start.data(), std::ssize(start)).gcount());
    std::erase_if(start, [](char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; });
    return recognises(start);
  }
};

/// For a caller that has made sure itself that the file may be replaced.
inline constexpr FileKind any_file{"a file", [](std::string_view /*start*/) { return true; }};

/// A file that appears whole or not at all, so a failure leaves any earlier one as it was. Links
/// are followed, and pipes, devices and open descriptors such as /dev/stdout are written in place.
/// Everything throws std::runtime_error, naming the file.
class OutputFile {
 public:
  /// Refuses to replace anything but an empty file or one of `kind`, and a file that another
  /// OutputFile is writing, in any process.
  OutputFile(std::filesystem::path path, const FileKind& kind)
      : m_path(std::move(path)), m_target(target_of(m_path)), m_kind(kind) {
    require_replaceable(m_path, m_kind);
    if (is_stream(m_path)) {
      const std::optional<int> own = descriptor_at(m_target);
      m_file = own ? fcntl(*own, F_DUPFD_CLOEXEC, 0)
                   : open(m_path.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
      if (m_file < 0) fail(m_path);
    } else {
      claim_draft();
    }
    m_buffer.emplace(fcntl(m_file, F_DUPFD_CLOEXEC, 0), std::ios::out);
    m_stream.rdbuf(&*m_buffer);
  }
  ~OutputFile() {
    if (!m_draft.empty()) unlink(m_draft.c_str());
    if (m_file >= 0) ::close(m_file);
  }
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// Whether what is written to `path` goes out at once, and replaces nothing.
  static bool is_stream(const std::filesystem::path& path) {
    std::error_code absent;
    return is_other(status(path, absent)) || is_symlink(symlink_status(target_of(path), absent));
  }

  static void require_replaceable(const std::filesystem::path& path, const FileKind& kind) {
    std::error_code absent;
    if (is_directory(path, absent)) fail(path, EISDIR);
    if (!exists(path, absent) || is_stream(path)) return;
    if (file_size(path) != 0 && !kind.describes(path)) {
      throw std::runtime_error(path.string() + " exists, and is not " + std::string{kind.name} +
                               " that copysim wrote; move it, or write somewhere else");
    }
    if (access(path.c_str(), W_OK) != 0) fail(path);
  }

  std::ostream& stream() { return m_stream; }

  /// Drops what has been written. Not for a stream.
  void restart() {
    m_buffer.emplace(fcntl(m_file, F_DUPFD_CLOEXEC, 0), std::ios::out);
    m_stream.rdbuf(&*m_buffer);
    if (ftruncate(m_file, 0) != 0 || lseek(m_file, 0, SEEK_SET) != 0) fail(m_path);
  }

  /// Ends the writing. Closing each of several files first makes publishing them all but certain.
  void close() {
    if (!m_stream || (m_buffer->is_open() && m_buffer->close() == nullptr)) fail(m_path);
    // Someone may have put a file there meanwhile.
    if (!m_draft.empty()) require_replaceable(m_path, m_kind);
  }

  void publish() {
    close();
    if (!m_draft.empty()) {
      struct stat earlier {};
      if (stat(m_target.c_str(), &earlier) == 0) fchmod(m_file, earlier.st_mode & ACCESSPERMS);
      if (std::rename(m_draft.c_str(), m_target.c_str()) != 0) fail(m_path);
      m_draft.clear();
    }
    ::close(std::exchange(m_file, -1));
  }

 private:
  [[noreturn]] static void fail(const std::filesystem::path& path, int error = errno) {
    throw std::system_error(error, std::generic_category(), "cannot write " + path.string());
  }

  /// Follows links, even to a file that is yet to be made, but not those that stand for
  /// descriptors.
  static std::filesystem::path target_of(const std::filesystem::path& path) {
    constexpr int most_links = 40;
    std::filesystem::path target = path;
    std::error_code absent;
    for (int links = 0; is_symlink(symlink_status(target, absent)); ++links) {
      if (links == most_links) fail(path, ELOOP);
      const std::filesystem::path folder = canonical(absolute(target).parent_path());
      if (folder.string().starts_with("/proc/")) return folder / target.filename();
      target = folder / read_symlink(target);
    }
    return target;
  }

  /// Opening such a link anew would not share the position of what else we write there.
  static std::optional<int> descriptor_at(const std::filesystem::path& target) {
    std::error_code absent;
    if (target.parent_path() != std::filesystem::canonical("/proc/self/fd", absent)) return {};
    return std::stoi(target.filename());
  }

  /// A file has one name for its drafts, so one that a killed process left is used again, and the
  /// lock on it keeps writers apart.
  void claim_draft() {
    using namespace std::chrono_literals;
    const std::string draft = m_target.string() + ".copysim.draft";
    // A copysim that was just killed needs a moment to let go.
    for (auto waited = 0ms; waited < 2s; waited += 20ms) {
      m_file = open(draft.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE);
      if (m_file < 0) fail(m_path);
      const bool is_taken = flock(m_file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
      struct stat opened {};
      struct stat named {};
      // Its last holder may have published it since it was opened.
      if (!is_taken && fstat(m_file, &opened) == 0 && stat(draft.c_str(), &named) == 0 &&
          opened.st_ino == named.st_ino && ftruncate(m_file, 0) == 0) {
        m_draft = draft;
        return;
      }
      ::close(m_file);
      std::this_thread::sleep_for(20ms);
    }
    throw std::runtime_error(m_path.string() +
                             " is being written by another copysim, or is named twice; give each "
                             "its own output");
  }

  std::filesystem::path m_path;
  std::filesystem::path m_target;
  FileKind m_kind;
  std::filesystem::path m_draft;  ///< Empty for a stream, and once it is published.
  int m_file = -1;
  std::optional<__gnu_cxx::stdio_filebuf<char>> m_buffer;
  std::ostream m_stream{nullptr};
};

}  // namespace copysim
