#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <string>
#include <type_traits>

#include "traces/events.h"
#include "traces/json_text.h"

namespace copysim::traces {

/// Turns a record into one line of JSON. Fields that hold nothing are left out.
class LineWriter {
 public:
  /// The view lasts until the next call.
  template <class Record>
  std::string_view line(const Record& record) {
    m_text.assign(R"({"type":")").append(Record::type).append(R"(",)");
    put_fields(record);
    m_text += '\n';
    return m_text;
  }

 private:
  template <class T>
  static bool holds_nothing(const T& value) {
    if constexpr (requires { T::none; }) {
      return value == T::none;
    } else if constexpr (requires { value.has_value(); }) {
      return !value.has_value();
    } else if constexpr (requires { value.empty(); }) {
      return value.empty();
    } else {
      return false;
    }
  }

  template <class Record>
  void put_fields(const Record& record) {
    Record::fields(record, [this](std::string_view key, const auto& value) {
      if (holds_nothing(value)) return;
      m_text.append(1, '"').append(key).append(R"(":)");
      put(value);
      m_text += ',';
    });
    m_text.back() = '}';
  }

  template <class T>
  void put(const T& value) {
    if constexpr (std::same_as<T, bool>) {
      m_text += value ? "true" : "false";
    } else if constexpr (std::is_arithmetic_v<T>) {
      std::array<char, 32> digits{};
      m_text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
    } else if constexpr (std::same_as<T, std::string_view>) {
      append_json_string(m_text, value);
    } else if constexpr (NamedEnum<T>) {
      put(name_of(value));
    } else if constexpr (std::is_enum_v<T>) {
      put(number(value));
    } else if constexpr (std::same_as<T, Time> || std::same_as<T, Bytes>) {
      put(value.count());
    } else {
      m_text += '{';
      put_fields(value);
    }
  }

  template <class T>
  void put(const std::optional<T>& value) {
    if (value) put(*value);
  }

  template <class T>
  void put(const std::vector<T>& values) {
    m_text += '[';
    for (const T& value : values) {
      put(value);
      m_text += ',';
    }
    m_text.back() = ']';
  }

  std::string m_text;
};

}  // namespace copysim::traces
