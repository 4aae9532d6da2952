#include "cli/run.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <optional>

#include "checker/options/injection.h"
#include "cli/launch.h"
#include "cli/opencl_setup.h"
#include "cli/run_files.h"
#include "cli/supervisor.h"
#include "common/input_error.h"
#include "common/run_environment.h"

namespace copysim::cli {

namespace {

void require_amd_driver() {
  const int driver = open("/dev/kfd", O_RDWR | O_CLOEXEC);
  if (driver < 0) {
    throw InputError(
        fmt::format("--runtime device needs an AMD GPU and its driver: /dev/kfd: {}; or a program "
                    "that uses OpenCL",
                    std::strerror(errno)));
  }
  close(driver);
}

void check_for_real_devices(const RunOptions& options) {
  if (options.machine.name != machine::default_preset || !options.machine.overrides.empty()) {
    throw InputError("-m and --set describe a simulated machine, and --runtime device has none");
  }
  if (options.timing_only) throw InputError("--timing-only needs a simulated machine");
  if (options.checks.asks_for_more()) {
    throw InputError(
        "checks and injected faults need a simulated machine, and --runtime device has none");
  }
  if (!has_opencl_platform()) require_amd_driver();
}

void check_injections(const RunOptions& options, const machine::Machine& machine) {
  for (const std::string& text : options.checks.injections) {
    if (checker::Injection::parse(text).gpu >= machine.gpu.count) {
      throw InputError(
          fmt::format("--inject {}: {} has {} GPUs", text, machine.name, machine.gpu.count));
    }
  }
}

/// The temporary files are gone before anything is printed, which a closed pipe can cut short.
std::pair<Ending, traces::Summary> run(const RunOptions& options) {
  std::optional<machine::Machine> machine;
  if (options.uses_real_devices()) {
    check_for_real_devices(options);
  } else if (COPYSIM_PASSTHROUGH) {
    throw InputError(
        "this copysim was built with COPYSIM_PASSTHROUGH, and has only --runtime device");
  } else {
    machine = options.machine.load();
    check_injections(options, *machine);
  }
  check_family_options(options, machine);

  traces::Header header{
      .machine = machine ? std::string_view(machine->name) : name_of(options.runtime),
      .runtime = name_of(options.runtime)};
  if (options.timing_only) header.timing_only = true;
  RunFiles files(options.output, machine, header);
  // Times that are measured would suffer from other work.
  const bool works_ahead = machine && options.host_time == HostTime::free;
  const Ending ending =
      supervise(options.command, program_environment(options, machine, files.work_directory()),
                [&] { return works_ahead && files.work_ahead(); });
  return {ending, files.collect()};
}

}  // namespace

int run_and_report(const RunOptions& options) {
  const auto [ending, summary] = run(options);
  if (options.uses_real_devices() && summary.processes == 0) require_amd_driver();
  if (ending.signal != 0) {
    fmt::print(stderr, "copysim: {} was ended by signal {} ({})\n", options.command.front(),
               ending.signal, strsignal(ending.signal));
  }
  fmt::print(stderr, "{}copysim: trace, timeline and summary are in {}\n", to_table(summary),
             options.output.string());
  return summary.failed() ? run_environment::finding_status : ending.shell_status();
}

}  // namespace copysim::cli
