#include "checker/options/check_options.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include "checker/options/suppressions.h"
#include "common/input_error.h"

namespace copysim::checker {
namespace {

constexpr const char* settings_variable = "COPYSIM_CHECK";
constexpr const char* suppressions_variable = "COPYSIM_SUPPRESSIONS";
/// Linux takes no variable above 128 KiB.
constexpr std::size_t most_suppression_bytes = 100'000;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

CheckOptions CheckOptions::from_environment() {
  CheckOptions options{.suppressions = variable(suppressions_variable)};
  std::istringstream words{variable(settings_variable)};
  words >> options.disabled >> options.memory >> options.strict_threads >> options.seed;
  for (std::string word; words >> word;) options.injections.push_back(word);
  return options;
}

void CheckOptions::add_to(std::map<std::string, std::string>& environment) const {
  environment[settings_variable] = fmt::format("{:d} {:d} {:d} {} {}", disabled, memory,
                                               strict_threads, seed, fmt::join(injections, " "));
  environment[suppressions_variable] = suppressions;
}

void CheckOptions::add_suppressions(const std::string& path) {
  std::ifstream file(path);
  std::string text(most_suppression_bytes + 1, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!file.is_open() || file.bad()) {
    throw InputError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  }
  text.resize(file.gcount());
  if (suppressions.size() + text.size() > most_suppression_bytes) {
    throw InputError(
        fmt::format("{}: suppressions may take {} bytes in all", path, most_suppression_bytes));
  }
  const Suppressions validated(text, path);
  suppressions += text + '\n';
}

}  // namespace copysim::checker
