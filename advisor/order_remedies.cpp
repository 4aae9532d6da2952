// The remedies that let the same work overlap.

#include <algorithm>
#include <set>

#include "advisor/call_names.h"
#include "advisor/edits.h"
#include "advisor/remedies.h"
#include "model/amd/submit/engine_choice.h"

namespace copysim::advisor {
namespace {

using traces::Direction;
using traces::Traffic;

/// Bounds the search for conflicts. A synchronisation stays when more work than this is under way.
constexpr std::size_t most_under_way = 1024;

bool writes_to_host(const Operation* operation) {
  if (operation->work == traces::Work::barrier) return true;
  return std::ranges::any_of(operation->traffic, [](const Traffic& side) {
    return side.access == traces::Access::write && is_on_host(side);
  });
}

/// Host memory that is read twice may well have been refilled in between.
bool shares_host_memory(const Excerpt& excerpt, const Operation& one, const Operation& other) {
  return std::ranges::any_of(one.traffic, [&](const Traffic& here) {
    return is_on_host(here) && std::ranges::any_of(other.traffic, [&](const Traffic& there) {
             return may_overlap(excerpt, here, there);
           });
  });
}

/// Whether the calls from `next` to the following synchronisation could all do without the one
/// before them, which waited for `under_way`.
bool can_go_ahead(Excerpt& excerpt, std::span<ProgramCall* const> calls, std::size_t next,
                  const std::vector<Operation*>& under_way) {
  for (; next < calls.size(); ++next) {
    const ProgramCall& call = *calls[next];
    // Time between two calls is a clock read or a sleep, which may have been the point of the wait.
    if (call.start != calls[next - 1]->end) return false;
    if (synchronises(call.name)) return true;
    if (!enqueues_work(call.name)) return false;
    for (const Operation* later : excerpt.operations_of(call)) {
      if (replay::is_by_thread_itself(*later)) return false;
      const auto needs_wait = [&](const Operation* earlier) {
        return shares_host_memory(excerpt, *earlier, *later) ||
               (earlier->by.stream != later->by.stream && may_conflict(excerpt, *earlier, *later));
      };
      if (std::ranges::any_of(under_way, needs_wait)) return false;
    }
  }
  return false;
}

bool covers(const ProgramCall& synchronisation, const Operation& operation) {
  return !synchronisation.by.stream || synchronisation.by.stream == operation.by.stream;
}

/// Whether a later synchronisation waits for all that is under way, before any other kind of call.
bool is_awaited_later(std::span<ProgramCall* const> later, std::vector<Operation*> under_way) {
  for (const ProgramCall* call : later.first(std::min(later.size(), most_under_way))) {
    if (enqueues_work(call->name)) continue;
    if (!synchronises(call->name)) return false;
    std::erase_if(under_way, [&](const Operation* each) { return covers(*call, *each); });
    if (under_way.empty()) return true;
  }
  return false;
}

void move_to_engine_of_direction(Excerpt& excerpt, Operation& copy) {
  using model::EngineChoice;
  const std::uint32_t engine = copy.direction == Direction::h2d ? EngineChoice::upload_engine
                                                                : EngineChoice::download_engine;
  const std::string gpu{copy.unit.substr(0, copy.unit.find('.'))};
  copy.unit = excerpt.recording->kept(gpu + ".sdma" + std::to_string(engine));
}

/// Returns whether the call has a DMA to or from the host.
bool split_directions(Excerpt& excerpt, const ProgramCall& call, Changes& changes) {
  bool has_any = false;
  for (Operation* copy : transfers_of(excerpt, call)) {
    if (copy->engine != traces::Engine::sdma || std::ranges::none_of(copy->traffic, is_on_host)) {
      continue;
    }
    move_to_engine_of_direction(excerpt, *copy);
    changes.note(Rule::one_engine, call, copy->bytes);
    has_any = true;
  }
  return has_any;
}

}  // namespace

void drop_needless_syncs(Excerpt& excerpt, Changes& changes) {
  std::vector<ProgramCall*> calls;
  std::set<traces::ThreadId> threads;
  for (ProgramCall& call : excerpt.calls) {
    if (!is_hip(call.name) && excerpt.operations_of(call).empty()) continue;
    calls.push_back(&call);
    threads.insert(call.thread);
  }
  // A thread may tell another that the work is done, by means that no trace shows.
  if (threads.size() != 1) return;

  std::vector<Operation*> under_way;
  for (std::size_t index = 0; index < calls.size(); ++index) {
    ProgramCall& call = *calls[index];
    for (Operation* each : excerpt.operations_of(call)) {
      // A barrier stands for a host function, whose results the host may be waiting for.
      const bool counts = each->work == traces::Work::barrier
                              ? may_run_on_host(call.name)
                              : enqueues_work(call.name) || each->end > call.end;
      if (counts) under_way.push_back(each);
    }
    if (!synchronises(call.name)) continue;
    const bool is_needless = changes.allow(Rule::needless_sync, call) && !call.steps.empty() &&
                             !under_way.empty() && under_way.size() <= most_under_way &&
                             std::ranges::none_of(under_way, writes_to_host) &&
                             can_go_ahead(excerpt, calls, index + 1, under_way) &&
                             is_awaited_later(std::span{calls}.subspan(index + 1), under_way);
    if (!is_needless) {
      std::erase_if(under_way, [&](const Operation* each) { return covers(call, *each); });
      continue;
    }
    for (const EventId id : call.steps) {
      if (only_signals(excerpt[id])) excerpt[id].revision.is_dropped = true;
    }
    call.is_dropped = true;
    call.returns_early = true;
    changes.note(Rule::needless_sync, call);
  }
}

void use_stream_per_direction(Excerpt& excerpt, Changes& changes) {
  for (ProgramCall& call : excerpt.calls) {
    if (changes.allow(Rule::one_engine, call) && enqueues_work(call.name)) {
      call.uses_stream_of_direction = split_directions(excerpt, call, changes);
    }
  }
}

void use_engine_per_direction(Excerpt& excerpt, Changes& changes) {
  for (const ProgramCall& call : excerpt.calls) {
    if (changes.allow(Rule::one_engine, call) && !is_hip(call.name)) {
      split_directions(excerpt, call, changes);
    }
  }
}

}  // namespace copysim::advisor
