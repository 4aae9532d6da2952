#include "cli/advice.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "cli/launch.h"
#include "cli/no_advice.h"
#include "cli/spawn.h"
#include "common/input_error.h"
#include "common/run_environment.h"

namespace copysim::cli {

namespace fs = std::filesystem;

std::optional<checker::Suppressions> advice_settings(
    const checker::CheckOptions& checks, const std::optional<machine::Machine>& machine) {
  const bool is_declined = std::getenv(no_advice_variable) != nullptr;
  unsetenv(no_advice_variable);
  if (is_declined || checks.disabled || !machine || machine->family != machine::Family::amd) {
    return std::nullopt;
  }
  return checker::Suppressions(checks.suppressions, "suppressions");
}

std::vector<std::string> find_advice(const advisor::Suspicions& suspicions, const fs::path& log,
                                     bool is_only_process) {
  if (suspicions.suspects.empty()) return {};
  const fs::path input = log.parent_path() / "suspicions";
  const fs::path output = log.parent_path() / "advice";
  fs::remove(output);
  int status = -1;
  try {
    if (!(std::ofstream(input) << suspicions << std::flush)) {
      throw InputError("cannot write " + input.string());
    }
    std::vector<std::string> environment;
    for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);
    const pid_t worker = spawn({library_directory() / "copysim-advisor", log,
                                log.parent_path() / run_environment::machine_file, input, output,
                                is_only_process ? "the run" : "its process"},
                               environment, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(worker, &status, 0));
  } catch (const InputError& error) {
    fmt::print(stderr, "copysim: {}\n", error.what());
  }
  if (status != 0) {
    fmt::print(stderr, "copysim: advice may be missing, as the trace could not be timed again\n");
  }

  std::vector<std::string> messages;
  std::ifstream in(output);
  for (std::string text; std::getline(in, text, '\0') && !in.eof();) messages.push_back(text);
  return messages;
}

}  // namespace copysim::cli
