#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <iosfwd>
#include <string_view>

#include "common/enum_names.h"
#include "traces/byte_buffer.h"

namespace copysim::traces {

/// Text that goes into JSON as a string.
struct Quoted {
  std::string_view text;
};

/// Builds JSON piece by piece.
class JsonBuffer : public ByteBuffer {
 public:
  /// Takes JSON as it stands, numbers, enums that have names, and `Quoted` text.
  [[gnu::always_inline]] void add(const auto&... parts) {
    char* out = room_for((longest(parts) + ...));
    ((out = write(out, parts)), ...);
    extend_to(out);
  }
  /// Moves the text to `out`, once there is enough of it to be worth a write.
  void drain_into(std::ostream& out);

 private:
  template <class Part>
  [[gnu::always_inline]] static std::size_t longest(const Part& part) {
    if constexpr (std::is_arithmetic_v<Part>) {
      return longest_number;
    } else if constexpr (NamedEnum<Part>) {
      return name_of(part).size() + 2;
    } else if constexpr (std::same_as<Part, Quoted>) {
      return std::string_view{"\\u0000"}.size() * part.text.size() + 2;
    } else {
      return std::string_view{part}.size();
    }
  }

  [[gnu::always_inline]] static char* write(char* out, std::string_view json) {
    std::memcpy(out, json.data(), json.size());
    return out + json.size();
  }
  static char* write(char* out, NamedEnum auto value) {
    return write(write(write(out, "\""), name_of(value)), "\"");
  }
  static char* write(char* out, std::uint64_t number);
  static char* write(char* out, std::int64_t number);
  static char* write(char* out, double number);
  static char* write(char* out, Quoted quoted);

  static constexpr std::size_t longest_number = 32;
};

}  // namespace copysim::traces
