#include "preload/session.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>

#include <sys/prctl.h>
#include "common/give_up.h"
#include "common/libraries.h"
#include "common/run_environment.h"
#include "model/machine/machine_file.h"
#include "preload/hooks/deep_binding.h"
#include "preload/hooks/early_start.h"
#include "preload/hooks/program_heap.h"
#include "preload/traps.h"

namespace copysim::preload {
namespace {

std::atomic<Session*> the_session = nullptr;
std::atomic<Session*> open_session = nullptr;

HostTime host_time() {
  return std::getenv(run_environment::measured_host_time) != nullptr ? HostTime::measured
                                                                     : HostTime::free;
}

/// They are if they were preloaded, and not merely loaded as something that the simulator needs.
bool hooks_come_before_libc() {
  const link_map* libc = library_named("libc.so");
  const link_map* library = library_named("libcopysim_preload.so");
  while (library != nullptr && library != libc) library = library->l_next;
  return library != nullptr;
}

}  // namespace

Session* Session::current() { return open_session; }

Session* Session::instance() {
  const char* work_directory = std::getenv(run_environment::work_directory);
  if (work_directory == nullptr) return the_session;

  ++simulator_depth;
  static std::once_flag once;
  std::call_once(once, [&] {
    program_heap::open();
    try {
      auto* session = new Session(work_directory, checker::CheckOptions::from_environment());
      session->m_hooks.return_to_program();
      the_session = session;
      attached_simulator = &session->m_hooks;
    } catch (const std::exception& error) {
      give_up(error.what());
    }
  });
  --simulator_depth;
  return the_session;
}

void Session::start_scheduling() { instance(); }

Session* Session::open() {
  deep_binding::rebind();
  if (Session* session = open_session) return session;
  Session* session = instance();
  if (session == nullptr) {
    std::fputs("copysim: this library works only under `copysim run`\n", stderr);
    return nullptr;
  }

  static std::once_flag once_after_fork;
  if (session->m_is_forked_child) {
    // The parent had opened no GPU, so its machine is as good as new.
    std::call_once(once_after_fork, [&] {
      session->m_scheduler.resume_after_fork();
      session->m_watchdog.emplace(session->m_scheduler);
      session->m_records_before_log.clear();
      session->m_is_forked_child = false;
      session->m_process = getpid();
      TimeStampCounter::trap_on_this_thread();
      attached_simulator = &session->m_hooks;
    });
  }
  const Turn turn(&session->m_hooks);
  session->begin_trace();
  return session;
}

Session::Session(const std::filesystem::path& work_directory, const checker::CheckOptions& options)
    : m_work_directory(work_directory),
      m_recorder([this](std::string_view packed) { write_record(packed); }),
      m_platform(machine::load_machine((work_directory / run_environment::machine_file).string()),
                 m_recorder),
      m_checker(options.disabled || m_platform.machine.family != machine::Family::amd
                    ? nullptr
                    : std::make_unique<checker::Checker>(m_platform, options)),
      m_guard(m_checker && options.memory ? std::make_unique<PageGuard>(*m_checker) : nullptr),
      m_scheduler(
          m_platform, [this](const model::DeviceError& error) { stop(error); }, checker()),
      m_hooks(
          m_platform, m_scheduler, [this](const model::DeviceError& error) { stop(error); },
          [this](int status) { end_process(status); }, host_time(), checker(), m_guard.get()),
      m_watchdog(std::in_place, m_scheduler) {
  if (m_checker) m_platform.observer = checker();
  m_scheduler.keep_real_pace(true);
  m_platform.moves_payloads = std::getenv(run_environment::timing_only) == nullptr;
  // HSA's timestamps count from boot.
  m_platform.first_tick = m_hooks.start_of(CLOCK_BOOTTIME);
  traps::install([this](Address address) { stop_for_fault_at(address); });
  m_time_stamp_counter.emplace(m_scheduler, m_platform.machine.host);
  pthread_atfork(nullptr, nullptr, [] { the_session.load()->enter_forked_child(); });
}

void Session::begin_trace() {
  if (m_log) return;
  m_log.emplace(m_work_directory);
  m_scheduler.keep_real_pace(false);
  m_recorder.write(traces::Process{program_invocation_short_name});
  for (const std::string& packed : std::exchange(m_records_before_log, {})) m_log->append(packed);
  if (host_time() == HostTime::measured) m_scheduler.mark_unrepeatable("host time is measured");
  if (const link_map* hip = library_named(hip_library)) record_library("HIP", *hip);
  if (!hooks_come_before_libc()) {
    report_unsupported(
        "the process was started without copysim's libraries in LD_PRELOAD, so its "
        "clocks, threads and memcpy calls cannot be seen. A wrapper that is linked statically or "
        "setuid has to pass that variable on");
  }
  open_session = this;
}

void Session::write_record(std::string_view packed) {
  if (m_is_forked_child) return watch_forked_child(packed);
  if (m_log) {
    m_log->append(packed);
  } else {
    m_records_before_log.emplace_back(packed);
  }
}

/// The child runs in real time, and must leave the parent's trace alone.
void Session::enter_forked_child() {
  attached_simulator = nullptr;
  m_is_forked_child = true;
  if (m_log) m_forked_at = m_scheduler.now();
  prctl(PR_SET_TSC, PR_TSC_ENABLE);
  m_scheduler.forget_other_threads();
  if (m_guard) m_guard->open_all();
}

void Session::stop_for_fault_at(Address address) {
  model::AddressSpace& memory = m_platform.memory;
  if (memory.may_be_device(address)) {
    const Turn turn;
    if (memory.is_hidden_from_cpu(address)) {
      const std::string where = m_checker ? m_checker->explain_cpu_fault(address) : "";
      stop(model::DeviceError::fault(memory.describe_cpu_fault(address) + where));
    }
  }
  if (const model::Allocation* lock = simulator_depth > 0 ? memory.find_lock(address) : nullptr) {
    stop(model::DeviceError::fault(
        "a GPU touched " + memory.describe(lock->range.begin + (address - address_of(lock->data))) +
        ", which the program has freed or protected since it was locked"));
  }
}

/// HIP's exit handlers run in such a child too, so only new work counts as use.
void Session::watch_forked_child(std::string_view packed) {
  if (!m_forked_at) return;
  traces::RecordUnpacker unpacker;
  const traces::Event& event = unpacker.unpack(packed);
  const auto* call = std::get_if<traces::Call>(&event);
  const auto* operation = std::get_if<traces::Operation>(&event);
  if (!(call != nullptr && call->bytes) &&
      !(operation != nullptr && operation->work != traces::Work::barrier &&
        operation->submitted > *m_forked_at)) {
    return;
  }

  m_forked_at.reset();
  traces::ProcessLog log(m_work_directory);
  traces::RecordPacker packer;
  log.append(packer.pack(traces::Process{program_invocation_short_name}));
  log.append(packer.pack(traces::Finding{
      .kind = traces::FindingKind::unsupported,
      .message = "the child of a fork uses the GPU that its parent had opened. ROCm does not allow "
                 "that, and the child's work is neither timed nor checked. Fork before the first "
                 "HIP or HSA call, or exec in the child"}));
  log.append(packer.pack(traces::Exit{}));
}

void Session::end_process(int status) {
  // The child of a vfork shares this object.
  if (!m_log || getpid() != m_process) return;
  const Turn turn(&m_hooks);
  m_scheduler.drain_hardware();
  auto exit = traces::Exit::with_status(status, m_scheduler.now());
  exit.thread = m_scheduler.thread_id();
  exit.before = Scheduler::ledger().close({});
  if (m_checker) m_checker->process_exits();
  m_recorder.write(exit);
}

void Session::record_library(std::string_view name, const link_map& library) {
  if (!m_reported.emplace(name).second) return;
  const std::string release = release_of(library);
  m_recorder.write(traces::Library{name, release});
}

void Session::report_unsupported(const std::string& message) {
  if (!m_reported.insert(message).second) return;
  m_recorder.write(traces::Finding{
      .kind = traces::FindingKind::unsupported, .at = m_scheduler.now(), .message = message});
}

void Session::stop(const model::DeviceError& error) {
  if (!m_is_forked_child) begin_trace();
  std::string message = error.what();
  if (m_checker) {
    message += error.kind() == traces::FindingKind::hang ? m_checker->explain_hang()
                                                         : m_checker->explain_fault();
  }
  m_recorder.write(
      traces::Finding{.kind = error.kind(), .at = m_scheduler.now(), .message = message});
  if (m_is_forked_child) dprintf(STDERR_FILENO, "copysim: in a forked child: %s\n", error.what());
  leave_process(run_environment::finding_status);
}

}  // namespace copysim::preload

void copysim_start_scheduling() { copysim::preload::Session::start_scheduling(); }

void copysim_report_bypass(const char* message) {
  using namespace copysim::preload;
  Session* session = Session::open();
  const Turn turn(&session->hooks());
  session->report_unsupported(message);
}
