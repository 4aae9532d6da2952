#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace copysim {

/// An empty temporary folder that goes away with this object. Throws std::system_error.
class ScratchFolder {
 public:
  ScratchFolder() {
    const auto [parent, variable] = location();
    std::string name = parent / "copysim-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
      const int error = errno;
      throw std::system_error(
          error, std::generic_category(),
          "cannot create a temporary folder in " + parent.string() + " (" + variable + ")");
    }
    m_path = name;
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(m_path, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return m_path; }
  [[nodiscard]] std::filesystem::path operator/(std::string_view name) const {
    return m_path / name;
  }

 private:
  /// With the variable that chooses it. One that is empty counts as unset.
  static std::pair<std::filesystem::path, const char*> location() {
    for (const char* variable : {"TMPDIR", "TMP", "TEMP", "TEMPDIR"}) {
      const char* value = std::getenv(variable);
      if (value != nullptr && *value != '\0') return {std::filesystem::absolute(value), variable};
    }
    return {"/tmp", "TMPDIR"};
  }

  std::filesystem::path m_path;
};

}  // namespace copysim
