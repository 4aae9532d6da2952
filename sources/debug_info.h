#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/address.h"

struct Dwfl;

namespace copysim::sources {

struct SourceFrame {
  std::string function;
  /// Without debug information, the executable or the library.
  std::string file;
  std::optional<std::uint64_t> line;
  /// Where it is in that module, if there is no line.
  Address offset = 0;
  /// In a header of the compiler's or of a library, or made up by the compiler.
  bool is_library = false;
  bool is_in_executable = false;

  /// "file.cpp:12", or "program+0x1a2b".
  [[nodiscard]] std::string place() const;
};

/// Reads the debug information of this process, from its modules or from separate files. It asks no
/// server for any.
class DebugInfo {
 public:
  /// `stack` holds return addresses, innermost first. What called `main` is left out.
  std::vector<SourceFrame> frames_of(std::span<const Address> stack);

 private:
  const std::vector<SourceFrame>& frames_at(Address address);

  Dwfl* m_process = nullptr;  ///< Like the rest of a run's state, it is never destroyed.
  std::map<Address, std::vector<SourceFrame>> m_frames;
};

}  // namespace copysim::sources
