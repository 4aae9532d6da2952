#include "cli/launch.h"

#include <fmt/core.h>
#include <unistd.h>

#include <map>

#include "common/input_error.h"
#include "common/run_environment.h"

namespace copysim::cli {
namespace {

namespace fs = std::filesystem;
using Variables = std::map<std::string, std::string>;

Variables inherited_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (const std::size_t equals = text.find('='); equals != std::string::npos) {
      variables[text.substr(0, equals)] = text.substr(equals + 1);
    }
  }
  return variables;
}

void prepend(std::string& list, const std::string& item) {
  list = list.empty() ? item : item + ':' + list;
}

}  // namespace

fs::path library_directory() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" / "copysim";
}

std::vector<std::string> program_environment(const RunOptions& options,
                                             const fs::path& work_directory) {
  Variables variables = inherited_variables();
  const fs::path libraries = library_directory();
  // Preloading beats a program's own RPATH. LD_PRELOAD splits at spaces, so a folder that has one
  // is left to the search path.
  const bool has_space = libraries.string().find(' ') != std::string::npos;
  for (const char* name : {"libhsa-runtime64.so.1", "libcopysim_preload.so"}) {
    if (!fs::exists(libraries / name)) {
      throw InputError(fmt::format("{} is missing", (libraries / name).string()));
    }
    prepend(variables["LD_PRELOAD"], has_space ? name : (libraries / name).string());
  }
  prepend(variables["LD_LIBRARY_PATH"], libraries.string());

  variables[run_environment::work_directory] = work_directory.string();
  variables.erase(run_environment::measured_host_time);
  if (options.host_time == "measured") variables[run_environment::measured_host_time] = "1";
  // A thread that spins while it waits for another only holds that other up.
  variables.try_emplace("OMP_WAIT_POLICY", "passive");

  std::vector<std::string> environment;
  for (const auto& [name, value] : variables)
    environment.push_back(fmt::format("{}={}", name, value));
  return environment;
}

}  // namespace copysim::cli
