#pragma once

#include <map>
#include <string>

#include "model/machine/settings.h"

namespace copysim::accuracy {

/// Numbers for some of a machine's keys, in the keys' own units.
using Values = std::map<std::string, double, std::less<>>;

/// A machine whose numeric keys can be read and changed by name.
class Tunable {
 public:
  explicit Tunable(machine::Machine original);
  Tunable(const Tunable&) = delete;
  Tunable& operator=(const Tunable&) = delete;

  [[nodiscard]] const machine::Machine& machine() const { return m_machine; }
  [[nodiscard]] machine::Setting::Range range(std::string_view key) const { return at(key).range; }
  [[nodiscard]] bool is_whole(std::string_view key) const;
  [[nodiscard]] double get(std::string_view key) const;
  /// Rounds for keys that take whole numbers.
  void set(const Values& values);

 private:
  [[nodiscard]] const machine::Setting& at(std::string_view key) const;

  machine::Machine m_machine;
  std::map<std::string, machine::Setting, std::less<>> m_settings;
};

}  // namespace copysim::accuracy
