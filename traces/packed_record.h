#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <string_view>
#include <type_traits>

#include "traces/byte_buffer.h"
#include "traces/records.h"

/// The form in which a process hands its records to the command that started it. Turning them into
/// JSON is left to that command, since it costs the program about as much as simulating its copies.
/// Both are of one build, so this form has no version and is never kept.
namespace copysim::traces {

class RecordPacker {
 public:
  /// The view lasts until the next call.
  template <class Record>
  std::string_view pack(const Record& record) {
    m_bytes.clear();
    put(index_in_event<Record>());
    put_fields(record);
    return m_bytes.text();
  }

 private:
  static constexpr std::size_t longest_number = 10;

  template <class Record, std::size_t Index = 0>
  static constexpr std::size_t index_in_event() {
    if constexpr (std::same_as<Record, std::variant_alternative_t<Index, Event>>) {
      return Index;
    } else {
      return index_in_event<Record, Index + 1>();
    }
  }

  /// Seven bits a byte, from the lowest. The top bit says that more follow.
  void put_number(std::uint64_t value) {
    char* out = m_bytes.room_for(longest_number);
    for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
    *out++ = static_cast<char>(value);
    m_bytes.extend_to(out);
  }

  template <class Record>
  void put_fields(const Record& record) {
    Record::fields(record, [this](std::string_view /*key*/, const auto& value) { put(value); });
  }

  template <class T>
  void put(const T& value) {
    if constexpr (std::same_as<T, double>) {
      put_number(std::bit_cast<std::uint64_t>(value));
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      put_number(static_cast<std::uint64_t>(value));
    } else if constexpr (std::same_as<T, Time> || std::same_as<T, Bytes>) {
      put(value.count());
    } else if constexpr (std::same_as<T, std::string_view>) {
      put_number(value.size());
      m_bytes.append(value);
    } else {
      put_fields(value);
    }
  }

  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  template <class T>
  void put(const std::vector<T>& values) {
    put(values.size());
    for (const T& value : values) put(value);
  }

  ByteBuffer m_bytes;
};

class RecordUnpacker {
 public:
  /// The record lasts until the next call, and its text fields are views of `packed`. Throws
  /// InputError if that is not what RecordPacker makes.
  const Event& unpack(std::string_view packed);

 private:
  /// One of each type, so that their lists keep their memory.
  std::array<Event, std::variant_size_v<Event>> m_events;
};

}  // namespace copysim::traces
