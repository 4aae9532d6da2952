#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>

#include <link.h>
#include "model/platform.h"
#include "preload/program_hooks.h"
#include "preload/scheduler.h"
#include "preload/time_stamp_counter.h"
#include "preload/watchdog.h"
#include "traces/process_log.h"

namespace copysim::preload {

/// One process's simulation: its machine, its trace and its threads. It is never destroyed, since
/// runtimes go on calling after the last exit handler and static destructor.
class Session {
 public:
  /// Starts the simulation on first use. Outside `copysim run` it says so and returns null.
  static Session* open();
  /// Puts the threads in order before any of them opens a GPU. No trace is left unless one does.
  static void start_scheduling();
  /// Null until it has been opened.
  static Session* current();

  model::Platform& platform() { return m_platform; }
  Scheduler& scheduler() { return m_scheduler; }
  ProgramHooks& hooks() { return m_hooks; }
  /// Null if nothing is checked.
  checker::Checker* checker() { return m_checker.get(); }
  traces::Recorder& recorder() { return m_recorder; }

  /// Records an `unsupported` finding, once for each message, and lets the program go on.
  void report_unsupported(const std::string& message);
  /// Notes the release of a library between the program and the GPU, once.
  void record_library(std::string_view name, const link_map& library);
  /// Records the finding and ends the process, as a GPU fault would.
  [[noreturn]] void stop(const model::DeviceError& error);

 private:
  Session(const std::filesystem::path& work_directory, const checker::CheckOptions& options);

  static Session* instance();
  void begin_trace();
  /// Turns a crash on simulated memory into a finding.
  void stop_for_fault_at(Address address);
  void write_record(std::string_view packed);
  void enter_forked_child();
  void watch_forked_child(std::string_view packed);
  void end_process(int status);

  std::filesystem::path m_work_directory;
  std::optional<traces::ProcessLog> m_log;
  std::vector<std::string> m_records_before_log;
  bool m_is_forked_child = false;
  pid_t m_process = getpid();
  /// When this child was forked from a process with a GPU open, until it is found to use that.
  std::optional<Time> m_forked_at;
  traces::Recorder m_recorder;
  model::Platform m_platform;
  std::unique_ptr<checker::Checker> m_checker;
  std::unique_ptr<PageGuard> m_guard;
  Scheduler m_scheduler;
  ProgramHooks m_hooks;
  std::optional<TimeStampCounter> m_time_stamp_counter;
  std::optional<Watchdog> m_watchdog;
  std::set<std::string> m_reported;
};

/// Runs some of the program's code, such as a callback, from within the simulator.
class InProgram {
 public:
  explicit InProgram(Session& session)
      : m_session(session),
        m_depth(simulator_depth),
        m_origin(std::exchange(traces::Recorder::origin(), {})) {
    session.hooks().return_to_program();
    simulator_depth = 0;
  }
  ~InProgram() {
    simulator_depth = m_depth;
    m_session.hooks().take_turn();
    traces::Recorder::origin() = m_origin;
  }
  InProgram(const InProgram&) = delete;
  InProgram& operator=(const InProgram&) = delete;

 private:
  Session& m_session;
  int m_depth;
  traces::Origin m_origin;
};

}  // namespace copysim::preload
