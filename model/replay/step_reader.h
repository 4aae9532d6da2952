#pragma once

#include <array>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>

#include "model/replay/index.h"

namespace copysim::replay {

/// Gives a replay the records that its index has the positions of.
class StepSource {
 public:
  virtual ~StepSource() = default;

  /// Its text lasts as long as the source.
  virtual Step step(Index& index, EventId id);
  /// Its text lasts until the next call.
  virtual traces::Event event(PackedPosition position) = 0;
  /// A copy of the text that lasts as long as the source.
  std::string_view kept(std::string_view text);

 private:
  template <class T>
  void keep_text(T& value);

  std::set<std::string, std::less<>> m_texts;
};

/// Reads records again from a trace's file.
class StepReader final : public StepSource {
 public:
  explicit StepReader(const std::filesystem::path& file) : m_file(file) {}

  traces::Event event(PackedPosition position) override;

 private:
  static constexpr std::uint64_t window_size = 1 << 16;

  /// Threads and their operations move through the file at a few places at once.
  struct Window {
    std::uint64_t offset = ~std::uint64_t{0};
    std::string text;
  };

  std::ifstream m_file;
  std::array<Window, 61> m_windows;
  std::string m_line;
  traces::RecordParser m_parser;
};

}  // namespace copysim::replay
