// The checker as it follows the program's API calls.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "checker/checker.h"

namespace copysim::checker {
namespace {

__thread Call* current_call = nullptr;

Actor as_releaser(Actor actor) {
  actor.kind = Actor::Kind::release;
  return actor;
}

}  // namespace

void Checker::begin(Call& call, std::string_view name, Stack stack) {
  HostThread& thread = enter();
  if (const traces::ThreadId id = traces::Recorder::origin().thread; id != traces::ThreadId::none) {
    thread.id = id;
  }
  call.actor = {.call = name,
                .site = stack == Stack::wanted ? m_reporter.here() : Site::none,
                .thread = thread.id};
  call.start = m_platform.clock.now();
  call.outer = std::exchange(current_call, &call);
}

void Checker::end(Call& call) {
  current_call = call.outer;
  if (call.submission && call.submission->waiter) retire(*call.submission);
  call.submission.reset();
  leave();
}

bool Checker::injects(Fault fault, const Call& call) {
  const auto victim = [&] { return Mention{call.actor.describe(), call.actor.site}; };
  return m_injector.strikes(fault, std::cref(victim));
}

std::shared_ptr<Submission> Checker::submit(const Actor& actor) {
  std::shared_ptr<Submission> submission(new Submission{.actor = actor}, [this](Submission* done) {
    retire(*done);
    delete done;
  });
  if (actor.call.empty()) {
    submission->clock = m_ordering.chains().all();
  } else {
    HostThread& thread = *m_ordering.thread();
    submission->epoch = thread.latest = m_ordering.chains().stamp(thread.clock, thread.latest);
    submission->clock = thread.clock;
  }
  submission->place_in_pending = m_pending.insert(m_pending.end(), submission.get());
  return submission;
}

void Checker::retire(Submission& submission) {
  if (const auto place = std::exchange(submission.place_in_pending, {})) m_pending.erase(*place);
}

Checker::Token Checker::submitted() {
  if (current_call == nullptr) return submit({});
  const std::shared_ptr<Submission>& submission = current_call->submission;
  if (!submission) {
    // A doorbell. The packets that it covers may be those of other threads.
    enter();
    return submit(current_call->actor);
  }
  // Newer ROCr sends the engine no poll for a dependency that is already met.
  for (const Address signal : submission->copy->dependencies) {
    if (is_signal(signal) && value_of_signal(signal) == 0)
      m_ordering.acquire_signal(signal, submission->clock);
  }
  return submission;
}

void Checker::request_copy(Call& call, CopyRequest request) {
  call.actor.bytes = request.bytes;
  check_side(request.destination, "destination", call.actor);
  check_side(request.source, "source", call.actor);
  if (request.completion && request.bytes == Bytes{}) {
    m_broken_promises[*request.completion] = {
        call.actor.describe() + ", but a copy of no bytes never signals", call.actor.site};
  }
  call.submission = submit(call.actor);
  if (!request.completion) call.submission->waiter = m_ordering.thread();
  call.submission->copy = std::move(request);
  m_has_unawaited_work.store(true, std::memory_order_relaxed);
}

void Checker::copy_was_refused(const Call& call) {
  if (const std::optional<Address> signal = call.submission->copy->completion) {
    m_broken_promises[*signal] = {call.actor.describe() + ", but that call returned an error",
                                  call.actor.site};
  }
}

void Checker::check_side(const CopyRequest::Side& side, std::string_view role, const Actor& actor) {
  const AddressRange range = side.range;
  const model::Allocation* allocation = m_platform.memory.find(range.begin);
  if (allocation == nullptr || range.begin == range.end) return;
  const auto complain = [&](Rule rule, const std::string& what) {
    if (!m_reporter.is_new(rule, actor.site)) return;
    std::vector<Mention> mentions{{actor.describe(), actor.site}};
    add_origin(range.begin, mentions);
    m_reporter.report(
        rule, fmt::format("the {} at {} {}", role, m_platform.memory.describe(range.begin), what),
        mentions);
  };

  Address end = allocation->range.end;
  if (allocation->kind != model::MemoryKind::locked) {
    if (const Buffers::Buffer* buffer = m_buffers.find(range.begin)) end = buffer->range.end;
  }
  // Beyond the last page, the GPU's own fault says so.
  if (range.end > end && range.end <= allocation->range.whole_pages().end) {
    complain(Rule::overrun,
             fmt::format("runs {} bytes past the end of its buffer", range.end - end));
  }
  if (side.is_said_to_be_on_cpu && m_platform.topology.is_gpu(allocation->owner)) {
    complain(Rule::agents, "is a GPU's, but the call names a CPU as its agent");
  }
}

void Checker::allocated(const Call& call, AddressRange range) {
  Actor maker = call.actor;
  maker.bytes = range.size();
  m_buffers.add(range, maker);
  if (const auto record = record_of(range, traces::Access::write)) {
    m_history.erase_within(record->bytes.bounds(), [](const AccessRecord&) { return true; });
  }
}

void Checker::check_release(const Actor& releaser, AddressRange range) {
  std::optional<AccessRecord> release = record_of(range, traces::Access::write);
  if (!release) return;
  release->actor = releaser;
  const VectorClock& clock = m_ordering.thread()->clock;

  for (const Submission* submission : m_pending) {
    if (!submission->copy) continue;
    for (const traces::Access access : {traces::Access::read, traces::Access::write}) {
      const CopyRequest& copy = *submission->copy;
      const Address used =
          (access == traces::Access::read ? copy.source : copy.destination).range.begin;
      if (!range.contains(used) || may_have_been_seen(*submission)) continue;
      report({.access = access, .actor = submission->actor, .shift = release->shift}, *release,
             used - release->shift);
    }
  }
  // Another lock of the same bytes keeps them safe for what went through it.
  m_history.erase_within(release->bytes.bounds(), [&](const AccessRecord& earlier) {
    if (earlier.through != release->through || earlier.actor.is_host()) return false;
    const std::optional<Address> shared = earlier.bytes.first_shared_with(release->bytes);
    if (shared && !clock.knows(earlier.epoch)) report(earlier, *release, *shared);
    return release->bytes.covers(earlier.bytes);
  });
}

void Checker::freeing(const Call& call, Address address) {
  if (before_release) before_release();
  const Actor releaser = as_releaser(call.actor);
  const model::Allocation* allocation = m_platform.memory.find(address);
  if (allocation == nullptr || allocation->kind == model::MemoryKind::locked) return;
  const std::optional<AddressRange> range = m_buffers.release(address, releaser);
  if (!range) return;
  check_release(releaser, *range);

  // ROCr keeps freed blocks mapped, so a kernel that is still to run would not fault on this.
  if (std::optional<AccessRecord> release = record_of(*range, traces::Access::write)) {
    release->actor = releaser;
    check_on_host(std::move(*release));
  }
}

void Checker::locking(const Call& call, AddressRange host, std::set<std::uint64_t> agents) {
  Buffers::Lock lock{host, std::move(agents), call.actor};
  lock.made_by.bytes = host.size();
  const Buffers::Lock* rival = m_buffers.rival_of(lock);
  if (rival != nullptr && m_reporter.is_new(Rule::locks, rival->made_by.site, call.actor.site)) {
    const Address shared =
        std::min(host.end, rival->host.end) - std::max(host.begin, rival->host.begin);
    m_reporter.report(Rule::locks,
                      fmt::format("two threads hold locks on the same {} bytes of pageable memory "
                                  "for different GPUs, so either can undo the other's",
                                  shared),
                      {{"locked by " + rival->made_by.describe(), rival->made_by.site},
                       {"locked by " + lock.made_by.describe(), call.actor.site}});
  }
  m_buffers.begin_lock(lock);
}

void Checker::locked(const Call& call, AddressRange host, std::optional<Address> alias) {
  if (!alias) {
    m_buffers.unlock(host.begin, call.actor);
    return;
  }
  m_advisor.note_lock(host, m_platform.clock.now() - call.start, call.actor.site);
  const model::Allocation* allocation = m_platform.memory.find(*alias);
  if (allocation == nullptr || allocation->kind != model::MemoryKind::locked) return;
  Actor maker = call.actor;
  maker.bytes = host.size();
  m_buffers.finish_lock(host.begin, AddressRange::of(*alias, host.size()), maker);
}

void Checker::unlocking(const Call& call, Address address) {
  if (before_release) before_release();
  const Actor releaser = as_releaser(call.actor);
  for (const AddressRange alias : m_buffers.unlock(address, releaser)) {
    check_release(releaser, alias);
  }
}

void Checker::runtime_stops() {
  if (before_release) before_release();
  m_buffers.clear();
  m_history.forget(m_ordering.chains().all());
  for (const auto& [signal, site] : std::exchange(m_signal_origins, {}))
    m_ordering.forget_signal(signal);
  m_broken_promises.clear();
  m_polled_signal = 0;
}

void Checker::created_signal(const Call& call, Address signal) {
  m_signal_origins[signal] = call.actor.site;
  m_has_met_hip = m_has_met_hip || m_reporter.caller(call.actor.site).owner == Owner::hip;
  m_ordering.release_signal(signal, {}, Ordering::Change::replaces);
  m_ordering.settle_signal(signal);
}

void Checker::changing_signal(Address signal, Ordering::Change change) {
  if (!is_signal(signal)) return;
  const VectorClock& clock = m_ordering.thread()->clock;
  if (change == Ordering::Change::replaces) m_broken_promises.erase(signal);
  m_ordering.release_signal(signal, clock, change);
}

void Checker::destroying_signal(Address signal) {
  m_ordering.forget_signal(signal);
  m_signal_origins.erase(signal);
  m_broken_promises.erase(signal);
}

std::vector<Address>& Checker::awaiting(traces::ThreadId thread) {
  HostThread& self = *m_ordering.thread();
  self.id = thread;
  self.wait.site = m_has_met_hip ? m_reporter.here() : Site::none;
  self.wait.start = m_platform.clock.now();
  return self.wait.signals;
}

void Checker::note_where_thread_waits() {
  SignalWait& wait = m_ordering.thread()->wait;
  if (!wait.signals.empty() && wait.site == Site::none) wait.site = m_reporter.here();
}

void Checker::wait_is_over() {
  SignalWait& wait = m_ordering.thread()->wait;
  wait.signals.clear();
  if (m_has_met_hip) m_advisor.note_wait(m_platform.clock.now() - wait.start, wait.site);
}

void Checker::thread_saw_signal(Address signal) {
  if (!is_signal(signal)) return;
  m_polled_signal = signal;
  m_ordering.acquire_signal(signal, enter().clock);
  leave();
}

void Checker::cpu_copy_finished(const traces::Operation& record) {
  m_advisor.note_cpu_copy(record, m_reporter.here());
}

}  // namespace copysim::checker
