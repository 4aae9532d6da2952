#pragma once

#include <array>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>

#include "model/replay/index.h"

namespace copysim::replay {

/// Reads records again from where the index says that they are.
class StepReader {
 public:
  explicit StepReader(const std::filesystem::path& file) : m_file(file) {}

  /// Its text lasts as long as the reader.
  Step step(Index& index, EventId id);
  /// Its text lasts until the next call.
  traces::Event event(PackedPosition position);

 private:
  static constexpr std::uint64_t window_size = 1 << 16;

  /// Threads and their operations move through the file at a few places at once.
  struct Window {
    std::uint64_t offset = ~std::uint64_t{0};
    std::string text;
  };

  template <class T>
  void keep_text(T& value);

  std::ifstream m_file;
  std::array<Window, 61> m_windows;
  std::string m_line;
  traces::RecordParser m_parser;
  std::set<std::string, std::less<>> m_texts;
};

}  // namespace copysim::replay
