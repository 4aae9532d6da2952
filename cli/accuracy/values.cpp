#include "cli/accuracy/values.h"

#include <stdexcept>

namespace copysim::accuracy {
namespace {

struct Getter {
  Bytes unit;

  double operator()(const auto* /*field*/) const { throw std::logic_error("not a number"); }
  double operator()(const double* field) const { return *field; }
  double operator()(const std::uint32_t* field) const { return *field; }
  double operator()(const Time* field) const { return FractionalTime{*field}.count(); }
  double operator()(const Bytes* field) const { return field->as_double() / unit.as_double(); }
  double operator()(const Bandwidth* field) const { return field->gb_per_s; }
};

struct Setter {
  Bytes unit;
  double value = 0;

  void operator()(auto* /*field*/) const { throw std::logic_error("not a number"); }
  void operator()(double* field) const { *field = value; }
  void operator()(std::uint32_t* field) const { *field = std::lround(value); }
  void operator()(Time* field) const { *field = Time{std::llround(value)}; }
  void operator()(Bytes* field) const { *field = unit * std::llround(value); }
  void operator()(Bandwidth* field) const { *field = {value}; }
};

}  // namespace

Tunable::Tunable(machine::Machine original) : m_machine(std::move(original)) {
  for (const machine::Setting& setting : settings_of(m_machine)) {
    m_settings.emplace(setting.key, setting);
  }
}

const machine::Setting& Tunable::at(std::string_view key) const {
  return m_settings.at(std::string{key});
}

bool Tunable::is_whole(std::string_view key) const {
  const machine::Setting::Field& field = at(key).field;
  return !std::holds_alternative<double*>(field) && !std::holds_alternative<Bandwidth*>(field);
}

double Tunable::get(std::string_view key) const {
  return std::visit(Getter{at(key).unit}, at(key).field);
}

void Tunable::set(const Values& values) {
  for (const auto& [key, value] : values) {
    const machine::Setting& setting = m_settings.at(key);
    std::visit(Setter{setting.unit, value}, setting.field);
  }
}

}  // namespace copysim::accuracy
