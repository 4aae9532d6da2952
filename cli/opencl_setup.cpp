#include "cli/opencl_setup.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "cli/launch.h"
#include "cli/output_file.h"
#include "common/input_error.h"
#include "common/run_environment.h"

namespace copysim::cli {

void check_family_options(const RunOptions& options,
                          const std::optional<machine::Machine>& machine) {
  const bool has_header = !options.async_header.empty();
  if (!machine || machine->family != machine::Family::videocore) {
    if (!has_header && !options.trace_dma) return;
    throw InputError(fmt::format("{} needs a simulated Raspberry Pi, such as -m rpi3",
                                 has_header ? "--async-header" : "--trace-dma"));
  }
  if (options.runtime == Runtime::rocr) {
    throw InputError(fmt::format("--runtime rocr needs an AMD machine, not {}", machine->name));
  }
  if (options.timing_only) {
    throw InputError(fmt::format("--timing-only needs an AMD machine, not {}", machine->name));
  }
  if (options.checks.asks_for_more()) {
    throw InputError(
        fmt::format("checks and injected faults need an AMD machine, not {}", machine->name));
  }
  if (has_header && machine->vc4.better_builtins) {
    throw InputError(
        "--async-header and vc4.better_builtins each choose the async copies; use one");
  }
}

bool has_opencl_platform() {
  if (std::getenv("OCL_ICD_VENDORS") != nullptr) return true;
  std::error_code absent;
  return std::ranges::any_of(std::filesystem::directory_iterator("/etc/OpenCL/vendors", absent),
                             [](const auto& entry) { return entry.path().extension() == ".icd"; });
}

void use_simulated_opencl(std::map<std::string, std::string>& variables, const RunOptions& options,
                          const std::filesystem::path& work_directory) {
  write_file(work_directory / "copysim.icd",
             (library_directory() / "libcopysim_opencl_shim.so").string() + '\n');
  // Khronos's loader wants the slash.
  variables["OCL_ICD_VENDORS"] = work_directory.string() + '/';
  for (const char* name : {"OCL_ICD_FILENAMES", run_environment::simulated_back_end,
                           run_environment::async_header, run_environment::trace_dma}) {
    variables.erase(name);
  }
  if (!options.async_header.empty()) {
    variables[run_environment::async_header] = std::filesystem::absolute(options.async_header);
  }
  if (options.trace_dma) variables[run_environment::trace_dma] = "1";
}

}  // namespace copysim::cli
