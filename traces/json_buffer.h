#pragma once

#include <charconv>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <vector>

#include "traces/json_text.h"

namespace copysim::traces {

/// Text that goes into JSON as a string.
struct Quoted {
  std::string_view text;
};

/// Builds JSON piece by piece. It is on the path of every copy, where `std::string` or `fmt` would
/// cost more than simulating the copy does.
class JsonBuffer {
 public:
  /// Takes JSON as it stands, numbers, and `Quoted` text.
  [[gnu::always_inline]] void add(const auto&... parts) { (append(parts), ...); }
  void replace_last(char c) { m_bytes[m_size - 1] = c; }
  void clear() { m_size = 0; }
  [[nodiscard]] std::string_view text() const { return {m_bytes.data(), m_size}; }

 private:
  static constexpr std::size_t longest_number = 32;

  [[gnu::always_inline]] char* room_for(std::size_t size) {
    if (m_bytes.size() - m_size < size) [[unlikely]] {
      grow_by(size);
    }
    return m_bytes.data() + m_size;
  }
  [[gnu::noinline]] void grow_by(std::size_t size) { m_bytes.resize(2 * (m_size + size)); }

  [[gnu::always_inline]] void append(std::string_view json) {
    std::memcpy(room_for(json.size() + 1), json.data(), json.size());
    m_size += json.size();
  }

  template <class Number>
    requires std::is_arithmetic_v<Number>
  [[gnu::noinline]] void append(Number number) {
    char* start = room_for(longest_number);
    m_size += std::to_chars(start, start + longest_number, number).ptr - start;
  }

  [[gnu::noinline]] void append(Quoted quoted) {
    char* out = room_for(quoted.text.size() + 2);
    *out++ = '"';
    for (const char c : quoted.text) {
      if (c < ' ' || c > '~' || c == '"' || c == '\\') return append(json_string(quoted.text));
      *out++ = c;
    }
    *out = '"';
    m_size += quoted.text.size() + 2;
  }

  std::vector<char> m_bytes;
  std::size_t m_size = 0;
};

}  // namespace copysim::traces
