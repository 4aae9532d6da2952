#include "traces/trace_reader.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <string>
#include <type_traits>
#include <utility>

#include "common/input_error.h"

namespace copysim::traces {
namespace {

using Json = simdjson::dom::element;

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

template <class T>
void get(Json json, std::optional<T>& value);
template <class T>
void get(Json json, std::vector<T>& values);

template <class T>
void get(Json json, T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string_view>) {
    value = json.get<T>().value();
  } else if constexpr (NamedEnum<T>) {
    const std::string_view name = json.get_string().value();
    const std::optional<T> known = enum_named<T>(name);
    if (!known) throw InputError(fmt::format("unknown value '{}'", name));
    value = *known;
  } else if constexpr (std::is_enum_v<T> || std::same_as<T, Bytes>) {
    value = T{json.get_uint64().value()};
  } else if constexpr (std::same_as<T, Time>) {
    value = Time{json.get_int64().value()};
  } else {
    const simdjson::dom::object object = json.get_object().value();
    // Members come in the fields' order unless someone has rewritten them, so one pass will do.
    for (auto member = object.begin(); member != object.end();) {
      const auto first = member;
      T::fields(value, [&](std::string_view key, auto& field) {
        if (member != object.end() && member.key_equals(key)) get((member++).value(), field);
      });
      if (member == first) ++member;
    }
  }
}

template <class T>
void get(Json json, std::optional<T>& value) {
  get(json, value.emplace());
}

template <class T>
void get(Json json, std::vector<T>& values) {
  const simdjson::dom::array array = json.get_array().value();
  for (const Json item : array) get(item, values.emplace_back());
}

template <std::size_t Index = 0>
std::optional<Event> parse_event(std::string_view type, Json json) {
  if constexpr (Index == std::variant_size_v<Event>) {
    return std::nullopt;
  } else {
    using Record = std::variant_alternative_t<Index, Event>;
    if (type != Record::type) return parse_event<Index + 1>(type, json);
    std::optional<Event> event(std::in_place, std::in_place_type<Record>);
    get(json, std::get<Record>(*event));
    return event;
  }
}

void check_header(const std::optional<Event>& event) {
  const Header* header = event ? std::get_if<Header>(&*event) : nullptr;
  if (header == nullptr) throw InputError("a trace starts with a header record");
  if (header->format > format_version) {
    throw InputError(fmt::format("format {} needs a later release of copysim", header->format));
  }
}

}  // namespace

struct RecordParser::State {
  simdjson::dom::parser parser;
};

RecordParser::RecordParser() : m_state(std::make_unique<State>()) {}
RecordParser::~RecordParser() = default;

std::optional<Event> RecordParser::parse(const std::string& line) {
  const Json json = m_state->parser.parse(line).value();
  return parse_event(json["type"].get_string().value(), json);
}

void read_trace(const std::filesystem::path& file,
                const std::function<void(const Event&, Position)>& consume) {
  std::ifstream in(file);
  if (!in) throw InputError(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));

  RecordParser parser;
  std::string line;
  bool seen_header = false;
  std::uint64_t offset = 0;
  for (std::uint64_t line_number = 1; std::getline(in, line); ++line_number) {
    const Position position{offset, static_cast<std::uint32_t>(line.size())};
    offset += line.size() + 1;
    if (line_number == 1 && line.starts_with(byte_order_mark))
      line.erase(0, byte_order_mark.size());
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    const auto refuse = [&](const std::exception& error) {
      return InputError(fmt::format("{}:{}: {}", file.string(), line_number, error.what()));
    };

    std::optional<Event> event;
    try {
      event = parser.parse(line);
      if (!std::exchange(seen_header, true)) check_header(event);
    } catch (const InputError& error) {
      throw refuse(error);
    } catch (const std::exception& error) {
      if (!in.eof() || !seen_header) throw refuse(error);
      fmt::print(stderr, "copysim: warning: {} is truncated; it was read up to line {}\n",
                 file.string(), line_number - 1);
    }
    try {
      if (event) consume(*event, position);
    } catch (const InputError& error) {
      throw refuse(error);
    }
  }
  if (!seen_header) throw InputError(fmt::format("{} is empty", file.string()));
}

void read_trace(const std::filesystem::path& file,
                const std::function<void(const Event&)>& consume) {
  read_trace(file, [&](const Event& event, Position /*position*/) { consume(event); });
}

}  // namespace copysim::traces
