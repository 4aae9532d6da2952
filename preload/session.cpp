#include "preload/session.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "common/run_environment.h"
#include "model/machine/machine_file.h"
#include "preload/segfault_handler.h"

namespace copysim::preload {
namespace {

std::atomic<Session*> the_session = nullptr;

[[noreturn]] void leave_process(int status) {
  // Another thread may be parked with the stream locked.
  fflush_unlocked(stdout);
  _exit(status);
}

[[noreturn]] void give_up(const std::exception& error) {
  dprintf(STDERR_FILENO, "copysim: %s\n", error.what());
  leave_process(run_environment::bad_input_status);
}

HostTime host_time() {
  return std::getenv(run_environment::measured_host_time) != nullptr ? HostTime::measured
                                                                     : HostTime::free;
}

__attribute__((destructor)) void record_exit() {
  if (Session* session = the_session) {
    const Turn turn(&session->hooks());
    session->recorder().write(traces::Exit{.at = session->scheduler().now(),
                                           .thread = session->scheduler().thread_id(),
                                           .before = Scheduler::ledger().close({})});
  }
}

}  // namespace

Session* Session::current() { return the_session; }

Session* Session::open() {
  if (Session* session = the_session) return session;
  const char* work_directory = std::getenv(run_environment::work_directory);
  if (work_directory == nullptr) {
    std::fputs("copysim: this library works only under `copysim run`\n", stderr);
    return nullptr;
  }

  ++simulator_depth;
  static std::once_flag once;
  std::call_once(once, [&] {
    try {
      auto* session = new Session(work_directory);
      session->m_hooks.return_to_program();
      attached_simulator = &session->m_hooks;
      the_session = session;
    } catch (const std::exception& error) {
      give_up(error);
    }
  });
  --simulator_depth;
  return the_session;
}

Session::Session(const std::filesystem::path& work_directory)
    : m_log(work_directory, run_environment::process_trace_suffix),
      m_recorder([this](std::string_view line) { write_line(line); }),
      m_platform(machine::load_machine((work_directory / run_environment::machine_file).string()),
                 m_recorder),
      m_scheduler(m_platform, [this](const model::DeviceError& error) { stop(error); }),
      m_hooks(
          m_platform, m_scheduler, [this](const model::DeviceError& error) { stop(error); },
          host_time()),
      m_watchdog(m_scheduler) {
  m_recorder.write(traces::Process{program_invocation_short_name});
  if (host_time() == HostTime::measured) m_scheduler.mark_unrepeatable("host time is measured");
  m_platform.moves_payloads = std::getenv(run_environment::timing_only) == nullptr;
  // HSA's timestamps count from boot.
  m_platform.first_tick = m_hooks.start_of(CLOCK_BOOTTIME);
  catch_faults_on(m_platform.memory, [this](const model::DeviceError& error) { stop(error); });
  pthread_atfork(nullptr, nullptr, [] { the_session.load()->enter_forked_child(); });
}

void Session::write_line(std::string_view line) {
  if (m_is_forked_child) return;
  try {
    m_log.append(line);
  } catch (const std::exception& error) {
    give_up(error);
  }
}

/// The child runs in real time, and must leave the parent's trace alone.
void Session::enter_forked_child() {
  attached_simulator = nullptr;
  m_is_forked_child = true;
  m_scheduler.forget_other_threads();
}

void Session::report_unsupported(const std::string& message) {
  if (!m_reported.insert(message).second) return;
  m_recorder.write(traces::Finding{
      .kind = traces::FindingKind::unsupported, .at = m_scheduler.now(), .message = message});
}

void Session::stop(const model::DeviceError& error) {
  m_recorder.write(
      traces::Finding{.kind = error.kind(), .at = m_scheduler.now(), .message = error.what()});
  if (m_is_forked_child) dprintf(STDERR_FILENO, "copysim: in a forked child: %s\n", error.what());
  leave_process(run_environment::finding_status);
}

}  // namespace copysim::preload
