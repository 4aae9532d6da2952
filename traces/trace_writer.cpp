#include "traces/trace_writer.h"

#include <concepts>
#include <string_view>
#include <type_traits>

namespace copysim::traces {
namespace {

template <class T>
bool holds_nothing(const T& value) {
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

template <class T>
void put(JsonBuffer& json, const std::optional<T>& value);
template <class T>
void put(JsonBuffer& json, const std::vector<T>& values);
template <class Record>
void put_fields(JsonBuffer& json, const Record& record);

/// Each overload ends with a comma.
template <class T>
void put(JsonBuffer& json, const T& value) {
  if constexpr (std::same_as<T, bool>) {
    json.add(value ? "true," : "false,");
  } else if constexpr (std::is_arithmetic_v<T> || NamedEnum<T>) {
    json.add(value, ",");
  } else if constexpr (std::same_as<T, std::string_view>) {
    json.add(Quoted{value}, ",");
  } else if constexpr (std::is_enum_v<T>) {
    put(json, number(value));
  } else if constexpr (std::same_as<T, Time> || std::same_as<T, Bytes>) {
    put(json, value.count());
  } else {
    json.add("{");
    put_fields(json, value);
    json.add(",");
  }
}

template <class T>
void put(JsonBuffer& json, const std::optional<T>& value) {
  if (value) put(json, *value);
}

template <class T>
void put(JsonBuffer& json, const std::vector<T>& values) {
  json.add("[");
  for (const T& value : values) put(json, value);
  json.replace_last(']');
  json.add(",");
}

template <class Record>
[[gnu::flatten]] void put_fields(JsonBuffer& json, const Record& record) {
  Record::fields(record, [&](std::string_view key, const auto& value) {
    if (holds_nothing(value)) return;
    json.add("\"", key, "\":");
    put(json, value);
  });
  json.replace_last('}');
}

void put_line(JsonBuffer& json, const Event& event) {
  std::visit(
      [&]<class Record>(const Record& record) {
        json.add(R"({"type":")", Record::type, R"(",)");
        put_fields(json, record);
      },
      event);
  json.add("\n");
}

}  // namespace

void TraceWriter::add(const Event& event) {
  put_line(m_json, event);
  m_json.drain_into(m_out);
}

std::string to_line(const Event& event) {
  JsonBuffer json;
  put_line(json, event);
  return std::string{json.text()};
}

}  // namespace copysim::traces
