#pragma once

#include <concepts>
#include <string_view>
#include <type_traits>

#include "traces/events.h"
#include "traces/json_buffer.h"

namespace copysim::traces {

/// Turns a record into one line of JSON. Fields that hold nothing are left out.
class LineWriter {
 public:
  /// The view lasts until the next call.
  template <class Record>
  std::string_view line(const Record& record) {
    m_json.clear();
    m_json.add(R"({"type":")", Record::type, R"(",)");
    put_fields(record);
    m_json.add("\n");
    return m_json.text();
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
  [[gnu::flatten]] void put_fields(const Record& record) {
    Record::fields(record, [this](std::string_view key, const auto& value) {
      if (holds_nothing(value)) return;
      m_json.add("\"", key, "\":");
      put(value);
      m_json.add(",");
    });
    m_json.replace_last('}');
  }

  template <class T>
  void put(const T& value) {
    if constexpr (std::same_as<T, bool>) {
      m_json.add(value ? "true" : "false");
    } else if constexpr (std::is_arithmetic_v<T>) {
      m_json.add(value);
    } else if constexpr (std::same_as<T, std::string_view>) {
      m_json.add(Quoted{value});
    } else if constexpr (NamedEnum<T>) {
      put(name_of(value));
    } else if constexpr (std::is_enum_v<T>) {
      put(number(value));
    } else if constexpr (std::same_as<T, Time> || std::same_as<T, Bytes>) {
      put(value.count());
    } else {
      m_json.add("{");
      put_fields(value);
    }
  }

  template <class T>
  void put(const std::optional<T>& value) {
    if (value) put(*value);
  }

  template <class T>
  void put(const std::vector<T>& values) {
    m_json.add("[");
    for (const T& value : values) {
      put(value);
      m_json.add(",");
    }
    m_json.replace_last(']');
  }

  JsonBuffer m_json;
};

}  // namespace copysim::traces
