#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace copysim::traces {

/// Bytes that are written in small pieces. It is on the path of every copy, where `std::string` or
/// `fmt` would cost more than simulating the copy does.
class ByteBuffer {
 public:
  /// Where up to `size` more bytes can go. `extend_to` then says where they ended.
  [[gnu::always_inline]] char* room_for(std::size_t size) {
    if (m_bytes.size() - m_size < size) [[unlikely]] {
      grow_by(size);
    }
    return m_bytes.data() + m_size;
  }
  void extend_to(const char* end) { m_size = end - m_bytes.data(); }
  void append(std::string_view text) {
    extend_to(std::copy(text.begin(), text.end(), room_for(text.size())));
  }

  void replace_last(char c) { m_bytes[m_size - 1] = c; }
  void clear() { m_size = 0; }
  [[nodiscard]] std::string_view text() const { return {m_bytes.data(), m_size}; }

 private:
  [[gnu::noinline]] void grow_by(std::size_t size) { m_bytes.resize(2 * (m_size + size)); }

  std::vector<char> m_bytes;
  std::size_t m_size = 0;
};

}  // namespace copysim::traces
