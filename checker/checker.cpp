// The checker as it follows the hardware, and compares accesses.

#include "checker/checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace copysim::checker {
namespace {

using events::Access;

/// A GPU's write of so little into host memory may be a flag that the host polls.
constexpr Bytes largest_flag = 8_B;

constexpr std::size_t pending_copies_looked_at = 16;

bool is_flag(const model::Touches::Entry& entry) {
  return entry.access == Access::write && entry.allocation.kind != model::MemoryKind::device &&
         entry.bytes.extent() <= largest_flag;
}

bool may_signal_through_memory(const model::Touches& touches) {
  return touches.synchronises || std::ranges::any_of(touches.entries, is_flag);
}

std::string_view verb_of(const AccessRecord& record) {
  if (record.actor.kind == Actor::Kind::release) return "released";
  return record.access == Access::write ? "written" : "read";
}

}  // namespace

Checker::Checker(model::Platform& platform, Reporter& reporter, const CheckOptions& options)
    : m_platform(platform),
      m_reporter(reporter),
      m_order(platform.events, options.strict_threads),
      m_stream_races(
          [this](const AccessRecord& earlier, const AccessRecord& later, Address shared) {
            if (!is_excused(later, earlier)) report(earlier, later, shared);
          }) {}

std::pair<const std::string, UnitOrder>& Checker::unit_named(std::string_view label) {
  const auto found = m_units.find(label);
  return found != m_units.end() ? *found : *m_units.try_emplace(std::string{label}).first;
}

void Checker::signal_seen(std::string_view unit, Address signal,
                          std::vector<events::Cause>& /*causes*/) {
  m_order.acquire_signal(signal, unit_named(unit).second.awaited());
}

void Checker::operation_started(const events::Operation& record,
                                const events::Submission& submission, Follows follows,
                                model::Touches*& touches) {
  Running& operation = m_running[record.id];
  operation.submission = std::static_pointer_cast<SubmittedWork>(submission.attachment);
  operation.unit = &unit_named(record.unit);
  operation.follows = follows;
  operation.clock = operation.submission->clock;
  UnitOrder& unit = operation.unit->second;
  unit.start(operation.clock, follows);
  touches = &operation.touches;
}

Epoch Checker::epoch_of(Running& operation) {
  if (!operation.epoch) {
    operation.epoch = m_order.chains().stamp(operation.clock, operation.unit->second.latest);
  }
  return *operation.epoch;
}

void Checker::operation_finished(events::Operation& record, std::optional<Address> signal) {
  const auto entry = m_running.extract(record.id);
  if (!entry) return;
  Running& operation = entry.mapped();
  SubmittedWork& submission = *operation.submission;
  UnitOrder& unit = operation.unit->second;
  const bool is_barrier = record.work == events::Work::barrier;

  unit.before_finish(operation.clock, operation.follows, is_barrier);
  if (operation.touches.synchronises) operation.clock.learn(m_order.chains().all());
  unit.latest = epoch_of(operation);
  if (may_signal_through_memory(operation.touches)) note_signalling_through_memory(operation);
  check_touches(operation, record);
  unit.finish(operation.clock, submission.epoch, operation.follows, is_barrier);

  if (signal && is_signal(*signal)) {
    m_order.release_signal(*signal, operation.clock, HappensBefore::Change::updates);
    m_order.settle_signal(*signal);
  }
  if (submission.waiter) {
    submission.waiter->clock.learn(operation.clock);
    submission.clock.learn(operation.clock);
  } else if (submission.copy && !is_barrier) {
    retire(submission);
  }
  // What comes from no call is the runtime's own work, which it waits for itself.
  if (submission.actor.call.empty() || may_signal_through_memory(operation.touches)) {
    m_order.publish(operation.clock);
  }
}

void Checker::unit_abandoned(std::string_view unit) {
  std::erase_if(m_running, [&](const auto& entry) { return entry.second.unit->first == unit; });
  unit_named(unit).second = {};
}

void Checker::completion_dropped(const events::Operation& record, Address signal) {
  const Actor& actor = m_running.at(record.id).submission->actor;
  m_broken_promises[signal] = {actor.describe() + ", whose completion was dropped by --inject",
                               actor.stack};
}

void Checker::check_touches(Running& operation, const events::Operation& record) {
  Actor actor = operation.submission->actor;
  actor.unit = operation.unit->first;
  const std::optional<CopyRequest>& copy = operation.submission->copy;
  if (copy && copy->source.range.size() == copy->bytes && !copy->destination.has_gaps) {
    actor.source_shift = copy->source.range.begin - copy->destination.range.begin;
  }
  if (record.kernel && !copy) {
    actor.kind = Actor::Kind::kernel;
    actor.kernel = record.kernel->name;
  }
  const auto keep = [&](AccessRecord&& access) {
    access.epoch = *operation.epoch;
    access.actor = actor;
    m_device_accesses.learn(access.epoch);
    if (const StreamWork* work = actor.stream_work.get();
        work != nullptr && !work->is_alone && m_streams.can_judge(*work)) {
      m_stream_races.check_device(access);
    }
    check(std::move(access), operation.clock, Keep::yes);
  };
  if (record.engine == events::Engine::cpu) {
    for (AccessRecord& access : requested_accesses(*operation.submission)) keep(std::move(access));
  }
  for (model::Touches::Entry& entry : operation.touches.entries) {
    const model::Allocation& allocation = entry.allocation;
    entry.bytes.seal();
    if (entry.bytes.empty() || allocation.kind == model::MemoryKind::runtime) continue;
    if (actor.kind == Actor::Kind::kernel) check_kernel_bounds(entry, actor);
    if (operation.touches.synchronises) continue;

    AccessRecord access{.access = entry.access,
                        .through = allocation.id,
                        .shift = allocation.range.begin - address_of(allocation.data),
                        .is_flag = is_flag(entry)};
    access.bytes = std::exchange(entry.bytes, model::ByteSet{entry.bytes.bounds()});
    keep(std::move(access));
  }
}

/// Only writes count, since compilers widen loads.
void Checker::check_kernel_bounds(const model::Touches::Entry& entry, const Actor& actor) {
  const AddressRange own = entry.allocation.host_range();
  const Address end = entry.bytes.bounds().end;
  if (entry.access == Access::read || end <= own.end) return;
  if (!m_reporter.is_new(Rule::overrun, actor.stack)) return;
  const Address begin = entry.allocation.range.begin;
  std::vector<Mention> mentions{{"written by " + actor.describe(), actor.stack}};
  add_origin(begin, mentions);
  m_reporter.report(Rule::overrun,
                    fmt::format("a kernel writes past the end of a buffer, up to {}",
                                m_platform.memory.describe(begin + (end - 1 - own.begin))),
                    mentions);
}

HostThread& Checker::enter() {
  HostThread& thread = m_order.enter();
  for (auto& [id, operation] : m_running) {
    if (!may_signal_through_memory(operation.touches)) continue;
    epoch_of(operation);
    thread.clock.learn(operation.clock);
    note_signalling_through_memory(operation);
  }
  return thread;
}

void Checker::leave() {
  m_order.leave();
  if (m_history.size() >= m_next_sweep) {
    VectorClock known = m_order.known_to_all();
    for (const SubmittedWork* submission : m_pending) known.keep_common(submission->clock);
    m_history.forget(known);
    m_next_sweep = 2 * m_history.size() + m_pending.size() + records_between_sweeps;
  }
  update_interest_in_cpu();
  if (on_change) on_change();
}

void Checker::update_interest_in_cpu() {
  // Under strict rules, the host's accesses matter to what other threads submit later, too.
  m_platform.events.wants_cpu_accesses.store(
      m_order.is_strict() || !m_pending.empty() || !m_order.all_threads_know(m_device_accesses) ||
          (m_stream_races.size() != 0 && m_streams.has_unawaited_work()),
      std::memory_order_relaxed);
}

void Checker::polled() {
  if (is_programs_own_code()) m_streams.host_follows_all();
  if (!has_unawaited_work()) return;
  for (auto& [id, operation] : m_running) {
    if (!operation.touches.entries.empty()) epoch_of(operation);
  }
  enter().clock.learn(m_order.chains().all());
  leave();
}

void Checker::slept() {
  if (m_order.thread()->has_slept) polled();
  m_order.thread()->has_slept = true;
}

std::optional<AccessRecord> Checker::record_of(AddressRange range, Access access) {
  if (range.begin == range.end) return std::nullopt;
  model::AddressSpace& memory = m_platform.memory;
  const model::Allocation* allocation = memory.find(range.begin);
  Address data = range.begin;
  if (allocation != nullptr) {
    data = address_of(allocation->data_at(range.begin));
  } else if (allocation = memory.find_lock(range.begin); allocation == nullptr) {
    allocation = memory.find_lock(range.end - 1);
  }
  if (allocation == nullptr || allocation->kind == model::MemoryKind::runtime) return std::nullopt;
  return AccessRecord{.bytes = model::ByteSet{AddressRange::of(data, range.size())},
                      .access = access,
                      .through = allocation->id,
                      .shift = allocation->range.begin - address_of(allocation->data)};
}

std::vector<AccessRecord> Checker::requested_accesses(const SubmittedWork& submission) {
  std::vector<AccessRecord> accesses;
  const CopyRequest& copy = *submission.copy;
  for (const auto& [access, side] :
       {std::pair{Access::read, copy.source}, {Access::write, copy.destination}}) {
    std::optional<AccessRecord> record = record_of(side.range, access);
    if (!record || side.has_gaps) continue;
    record->actor = submission.actor;
    record->is_flag = access == Access::write && copy.bytes <= largest_flag;
    accesses.push_back(std::move(*record));
  }
  return accesses;
}

bool Checker::check_cpu_access(std::string_view name, AddressRange written, AddressRange read) {
  std::array sides{record_of(written, Access::write), record_of(read, Access::read)};
  if (!sides[0] && !sides[1]) return false;

  const Actor actor{.kind = Actor::Kind::cpu,
                    .call = name,
                    .stack = m_reporter.here(),
                    .thread = m_order.thread()->id,
                    .bytes = std::max(written.size(), read.size())};
  bool found = false;
  for (std::optional<AccessRecord>& side : sides) {
    if (!side) continue;
    side->actor = actor;
    found |= check_against_free_copies(*side);
    if (is_programs_own_code() && m_reporter.caller(actor.stack).owner == sources::Owner::program) {
      enter();
      if (m_streams.can_judge_host()) m_stream_races.check_host(*side, m_streams.host());
    }
    found |= check_on_host(std::move(*side));
  }
  m_order.leave();
  return found;
}

/// These would be found when they finish, but wrong data can end the program before that.
bool Checker::check_against_free_copies(const AccessRecord& access) {
  const auto is_unmet = [&](Address signal) {
    return !is_signal(signal) || value_of_signal(signal) != 0;
  };
  bool found = false;
  std::size_t looked_at = 0;
  for (const SubmittedWork* submission : m_pending) {
    if (++looked_at > pending_copies_looked_at) break;
    if (!submission->copy || submission->waiter || may_have_been_seen(*submission)) continue;
    // The host may yet release this copy, and with it those behind it on its engine.
    if (std::ranges::any_of(submission->copy->dependencies, is_unmet)) break;
    for (const AccessRecord& requested : requested_accesses(*submission)) {
      if (access.access == Access::read && requested.access == Access::read) continue;
      const std::optional<Address> shared = requested.bytes.first_shared_with(access.bytes);
      if (!shared || is_excused(access, requested)) continue;
      report(requested, access, *shared);
      found = true;
    }
  }
  return found;
}

bool Checker::may_have_been_seen(const SubmittedWork& submission) const {
  return std::ranges::any_of(m_running, [&](const auto& entry) {
    return entry.second.submission.get() == &submission && entry.second.epoch;
  });
}

bool Checker::check_on_host(AccessRecord access) {
  HostThread& thread = enter();
  access.epoch = thread.latest = m_order.chains().stamp(thread.clock, thread.latest);
  const bool may_matter_later = !m_pending.empty() || m_order.is_strict();
  return check(std::move(access), thread.clock, may_matter_later ? Keep::yes : Keep::no);
}

bool Checker::check(AccessRecord&& access, const VectorClock& clock, Keep keep) {
  bool found = false;
  const auto on_conflict = [&](const AccessRecord& earlier, const AccessRecord& later,
                               Address first_shared) {
    if (is_excused(earlier, later) || is_excused(later, earlier)) return;
    found = true;
    report(earlier, later, first_shared);
  };
  if (keep == Keep::yes) {
    m_history.check_and_add(std::move(access), clock, std::cref(on_conflict));
  } else {
    m_history.check(access, clock, std::cref(on_conflict));
  }
  return found;
}

bool Checker::is_excused(const AccessRecord& first, const AccessRecord& second) {
  if (first.actor.kind != Actor::Kind::cpu) return false;
  if (second.is_flag) return true;
  // ROCr waits and signals by means of its own round a copy between CPU agents. HIP recycles
  // the arguments and constants of its kernels without waiting.
  const sources::Owner owner = m_reporter.caller(first.actor.stack).owner;
  return owner == sources::Owner::rocr ||
         (owner == sources::Owner::hip && second.actor.kind == Actor::Kind::kernel &&
          !m_stream_races.is_in_buffer(first.bytes.bounds().begin));
}

void Checker::report(const AccessRecord& earlier, const AccessRecord& later, Address first_shared) {
  const bool host_came_first = earlier.actor.is_host();
  const AccessRecord& device = host_came_first ? later : earlier;
  const AccessRecord& other = host_came_first ? earlier : later;

  Rule rule = Rule::unordered;
  std::string_view what = "nothing orders two operations on the same bytes";
  if (other.actor.kind == Actor::Kind::release) {
    rule = Rule::freed;
    what = "memory is released with no wait for the work that uses it";
  } else if (other.actor.kind == Actor::Kind::cpu) {
    rule = Rule::early_access;
    what = device.access == Access::read  ? "a source is overwritten with no wait for its signal"
           : other.access == Access::read ? "a destination is read with no wait for its signal"
                                          : "a destination is written with no wait for its signal";
  }
  if (!m_reporter.is_new(rule, device.actor.stack, other.actor.stack)) return;

  std::vector<Mention> mentions;
  for (const AccessRecord* each : {&device, &other}) {
    mentions.push_back(
        {fmt::format("{} by {}", verb_of(*each), each->actor.describe()), each->actor.stack});
  }
  const Address address = first_shared + device.shift;
  add_origin(address, mentions);
  m_reporter.report(rule, fmt::format("{}, at {}", what, m_platform.memory.describe(address)),
                    mentions);
}

void Checker::add_origin(Address address, std::vector<Mention>& mentions) const {
  if (const ProgramBuffers::Buffer* buffer = m_buffers.recall(address)) {
    mentions.push_back({"the buffer is from " + buffer->made_by.describe(), buffer->made_by.stack});
  }
}

Checker::PendingUse Checker::pending_use_of(AddressRange range) {
  const std::optional<AccessRecord> asked = record_of(range, Access::write);
  if (!asked) return PendingUse::none;
  PendingUse use = m_order.is_strict() ? PendingUse::all_or_unknown : PendingUse::none;
  bool is_partial = false;
  const auto add = [&](const model::ByteSet& bytes, bool has_gaps) {
    if (!bytes.first_shared_with(asked->bytes)) return;
    use = PendingUse::all_or_unknown;
    is_partial |= has_gaps || !bytes.covers(asked->bytes);
  };
  for (const SubmittedWork* submission : m_pending) {
    if (!submission->copy) {
      use = PendingUse::all_or_unknown;
      continue;
    }
    for (const CopyRequest::Side& side :
         {submission->copy->destination, submission->copy->source}) {
      if (const auto record = record_of(side.range, Access::read))
        add(record->bytes, side.has_gaps);
    }
  }
  const VectorClock known = m_order.known_to_all();
  m_history.erase_within(asked->bytes.bounds(), [&](const AccessRecord& record) {
    if (!record.actor.is_host() && !known.knows(record.epoch)) add(record.bytes, false);
    return false;
  });
  return is_partial ? PendingUse::part : use;
}

std::vector<AddressRange> Checker::pages_of_buffers() {
  std::vector<AddressRange> all;
  for (const auto& [address, buffer] : m_buffers.live()) {
    const model::Allocation* allocation = m_platform.memory.find(address);
    if (allocation == nullptr) continue;
    if (allocation->kind != model::MemoryKind::locked) {
      if (!allocation->hidden) all.push_back(buffer.range.whole_pages());
      continue;
    }
    // HIP's own locks last beyond the program's right to the memory. And the pages at a lock's two
    // ends can hold anything.
    const StackId stack = buffer.made_by.stack;
    if (m_reporter.caller(stack).owner == sources::Owner::hip &&
        m_reporter.hip_call(stack) != "hipHostRegister") {
      continue;
    }
    const auto host =
        AddressRange::of(address_of(allocation->data_at(address)), buffer.range.size());
    const AddressRange pages{align_up(host.begin, page_size), align_down(host.end, page_size)};
    if (pages.begin < pages.end) all.push_back(pages);
  }
  return all;
}

}  // namespace copysim::checker
