#include "model/machine/toml_values.h"

#include <sstream>

namespace copysim::machine {
namespace {

constexpr std::string_view loaded_release = "loaded";

class Assigner {
 public:
  Assigner(const Setting& setting, const toml::node& value) : m_setting(setting), m_value(value) {}

  void operator()(std::uint32_t* field) const { *field = static_cast<std::uint32_t>(whole()); }
  void operator()(double* field) const { *field = real(); }
  void operator()(Time* field) const { *field = Time{whole()}; }
  void operator()(Bytes* field) const { *field = m_setting.unit * whole(); }
  void operator()(Bandwidth* field) const { *field = Bandwidth{real()}; }
  void operator()(bool* field) const { *field = exact<bool>("true or false"); }
  void operator()(std::string* field) const { *field = exact<std::string>("text"); }
  void operator()(Target* field) const { *field = enum_from_toml<Target>(m_setting.key, m_value); }

  void operator()(std::optional<RocmRelease>* field) const {
    const std::string text = m_value.is_floating_point() ? fmt::to_string(m_value.value_or(0.0))
                                                         : m_value.value_or(to_text(m_value));
    *field = RocmRelease::parse(text);
    if (!*field && text != loaded_release) refuse(R"(a release such as "5.7", or "loaded")");
  }

  void operator()(std::vector<XgmiBundle>* field) const {
    constexpr std::string_view shape = "a list such as [[0, 1, 2]]: two GPUs and a link count";
    if (!m_value.is_array()) refuse(shape);
    field->clear();
    for (const toml::node& item : *m_value.as_array()) {
      const toml::array* link = item.as_array();
      if (link == nullptr || link->size() != 3) refuse(shape);
      const auto number = [&](std::size_t index) {
        const std::optional<std::uint16_t> value = link->at(index).value<std::uint16_t>();
        if (!value || !link->at(index).is_integer()) refuse(shape);
        return *value;
      };
      field->push_back({number(0), number(1), number(2)});
    }
  }

 private:
  [[noreturn]] void refuse(std::string_view expected) const {
    throw InputError(
        fmt::format("{} must be {}, not {}", m_setting.key, expected, to_text(m_value)));
  }

  template <class T>
  [[nodiscard]] T exact(std::string_view expected) const {
    const std::optional<T> value = m_value.value_exact<T>();
    if (!value) refuse(expected);
    return *value;
  }

  template <class T>
  [[nodiscard]] T in_range(std::string_view kind) const {
    const auto [lowest, highest] = m_setting.range;
    const std::optional<T> value = m_value.is_number() ? m_value.value<T>() : std::nullopt;
    const double magnitude = value ? static_cast<double>(*value) : 0;
    if (!value || std::isnan(magnitude) || magnitude < lowest || magnitude > highest) {
      refuse(fmt::format("{} from {} to {}", kind, lowest, highest));
    }
    return *value;
  }

  [[nodiscard]] std::int64_t whole() const { return in_range<std::int64_t>("a whole number"); }
  [[nodiscard]] double real() const { return in_range<double>("a number"); }

  const Setting& m_setting;
  const toml::node& m_value;
};

struct Printer {
  Bytes unit;

  std::string operator()(const auto* field) const { return fmt::to_string(*field); }
  std::string operator()(const Time* field) const { return fmt::to_string(field->count()); }
  std::string operator()(const Bandwidth* field) const { return fmt::to_string(field->gb_per_s); }
  std::string operator()(const std::string* field) const { return toml_string(*field); }
  std::string operator()(const Target* field) const {
    return fmt::format("\"{}\"", name_of(*field));
  }
  std::string operator()(const std::optional<RocmRelease>* field) const {
    return toml_string(*field ? fmt::format("{}.{}", (*field)->major, (*field)->minor)
                              : std::string{loaded_release});
  }
  std::string operator()(const Bytes* field) const {
    return fmt::to_string(field->count() / unit.count());
  }
  std::string operator()(const std::vector<XgmiBundle>* field) const {
    std::vector<std::string> links;
    for (const XgmiBundle& link : *field) {
      links.push_back(fmt::format("[{}, {}, {}]", link.first, link.second, link.width));
    }
    return fmt::format("[{}]", fmt::join(links, ", "));
  }
};

}  // namespace

void assign(const Setting& setting, const toml::node& value) {
  std::visit(Assigner{setting, value}, setting.field);
}

std::string to_text(const Setting& setting) {
  return std::visit(Printer{setting.unit}, setting.field);
}

std::string to_text(const toml::node& value) {
  std::ostringstream text;
  text << toml::toml_formatter{value, toml::format_flags::allow_unicode_strings};
  return text.str();
}

std::string toml_string(const std::string& text) { return to_text(toml::value<std::string>{text}); }

}  // namespace copysim::machine
