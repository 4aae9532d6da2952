#include "model/machine/values.h"

#include "model/machine/toml_values.h"

namespace copysim::machine {

std::map<std::string, std::string> values_of(Machine machine) {
  std::map<std::string, std::string> values;
  for (const Setting& setting : settings_of(machine)) values[setting.key] = to_text(setting);
  return values;
}

}  // namespace copysim::machine
