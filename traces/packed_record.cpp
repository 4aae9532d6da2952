#include "traces/packed_record.h"

#include "common/input_error.h"

namespace copysim::traces {
namespace {

/// The program can write over its own records, so nothing in them is trusted.
class PackedFields {
 public:
  explicit PackedFields(std::string_view packed) : m_rest(packed) {}

  std::uint64_t number_below(std::uint64_t limit) {
    const std::uint64_t value = number();
    if (value >= limit) refuse();
    return value;
  }

  template <std::size_t Index = 0>
  void get_event(std::size_t type, Event& event) {
    if constexpr (Index < std::variant_size_v<Event>) {
      if (type != Index) return get_event<Index + 1>(type, event);
      get(event.index() == Index ? std::get<Index>(event) : event.emplace<Index>());
      if (!m_rest.empty()) refuse();
    }
  }

 private:
  [[noreturn]] static void refuse() { throw InputError("a record is damaged"); }

  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !m_rest.empty(); shift += 7) {
      const auto byte = static_cast<std::uint8_t>(m_rest.front());
      m_rest.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    refuse();
  }

  /// Of something that takes at least a byte for each.
  std::size_t count() {
    const std::uint64_t value = number();
    if (value > m_rest.size()) refuse();
    return static_cast<std::size_t>(value);
  }

  template <class T>
  void get(T& value) {
    if constexpr (std::same_as<T, double>) {
      value = std::bit_cast<double>(number());
    } else if constexpr (NamedEnum<T>) {
      value = static_cast<T>(number_below(names_of(T{}).size()));
    } else if constexpr (std::same_as<T, Time>) {
      value = Time{static_cast<Time::rep>(number())};
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T> || std::same_as<T, Bytes>) {
      value = static_cast<T>(number());
    } else if constexpr (std::same_as<T, std::string_view>) {
      const std::size_t size = count();
      value = m_rest.substr(0, size);
      m_rest.remove_prefix(size);
    } else {
      T::fields(value, [this](std::string_view /*key*/, auto& field) { get(field); });
    }
  }

  template <class T>
  void get(std::optional<T>& value) {
    value.reset();
    if (number() != 0) get(value.emplace());
  }

  template <class T>
  void get(std::vector<T>& values) {
    values.resize(count());
    for (T& value : values) get(value);
  }

  std::string_view m_rest;
};

}  // namespace

const Event& RecordUnpacker::unpack(std::string_view packed) {
  PackedFields fields(packed);
  const auto type = static_cast<std::size_t>(fields.number_below(m_events.size()));
  fields.get_event(type, m_events[type]);
  return m_events[type];
}

}  // namespace copysim::traces
