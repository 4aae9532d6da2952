#include "traces/json_buffer.h"

#include <fmt/compile.h>

#include <array>
#include <charconv>
#include <ostream>

#include "traces/json_text.h"

namespace copysim::traces {
namespace {

constexpr std::size_t bytes_between_writes = 1 << 17;

constexpr auto needs_escaping = [] {
  std::array<bool, 256> table{};
  for (std::size_t c = 0; c < table.size(); ++c) {
    table[c] = c < ' ' || c > '~' || c == '"' || c == '\\';
  }
  return table;
}();

}  // namespace

void JsonBuffer::drain_into(std::ostream& out) {
  if (text().size() < bytes_between_writes) return;
  out << text();
  clear();
}

[[gnu::flatten]] char* JsonBuffer::write(char* out, std::uint64_t number) {
  return fmt::format_to(out, FMT_COMPILE("{}"), number);
}

[[gnu::flatten]] char* JsonBuffer::write(char* out, std::int64_t number) {
  return fmt::format_to(out, FMT_COMPILE("{}"), number);
}

char* JsonBuffer::write(char* out, double number) {
  return std::to_chars(out, out + longest_number, number).ptr;
}

char* JsonBuffer::write(char* out, Quoted quoted) {
  bool is_plain = true;
  char* next = write(out, "\"");
  for (const char c : quoted.text) {
    is_plain &= !needs_escaping[static_cast<unsigned char>(c)];
    *next++ = c;
  }
  return is_plain ? write(next, "\"") : write(out, json_string(quoted.text));
}

}  // namespace copysim::traces
