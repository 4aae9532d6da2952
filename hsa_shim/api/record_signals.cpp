#include <memory>

#include "hsa_shim/api/orderings.h"
#include "hsa_shim/api/recording.h"
#include "hsa_shim/api/signal_condition.h"

namespace copysim::hsa::front {
namespace {

using Value = hsa_signal_value_t;

/// Stands for the calling thread among a signal's writers and readers.
const void* this_thread() { return &traces::Recorder::origin(); }

struct Outcome {
  std::string_view name;
  std::optional<Time> start;  ///< Nothing for a look that does not wait.
  hsa_signal_t signal{};
  hsa_signal_condition_t condition = HSA_SIGNAL_CONDITION_EQ;
  Value reference = 0;
  bool satisfied = true;
  hsa_wait_state_t state = HSA_WAIT_STATE_ACTIVE;
};

/// Looks that tell a thread nothing new are left out, or polling would fill the trace.
void record_wait(const Outcome& outcome) {
  if (outcome.signal.handle == 0 || outcome.condition > HSA_SIGNAL_CONDITION_GTE) return;
  if_recording([&](traces::Recorder& recorder) {
    const Address address = value_address(outcome.signal);
    back_end->settle(outcome.signal);
    back_end->saw(address);
    const bool worth_recording =
        outcome.satisfied ? recorder.is_news(address, this_thread()) : outcome.start.has_value();
    if (!worth_recording) return;
    traces::Wait wait{.id = recorder.next_event(),
                      .thread = back_end->thread(),
                      .name = outcome.name,
                      .start = outcome.start.value_or(back_end->now()),
                      .end = back_end->now(),
                      .signal = recorder.signal_id(address),
                      .condition = static_cast<traces::Condition>(outcome.condition),
                      .value = outcome.reference,
                      .satisfied = outcome.satisfied};
    if (outcome.satisfied) recorder.add_signal_causes(address, wait.causes);
    if (outcome.state == HSA_WAIT_STATE_BLOCKED) wait.may_sleep = true;
    wait.before = back_end->interlude_before(wait.id);
    recorder.write(wait);
  });
}

std::optional<Time> start_of_wait(uint64_t timeout) {
  std::optional<Time> start;
  if (timeout != 0) if_recording([&](traces::Recorder&) { start = back_end->now(); });
  return start;
}

template <auto Slot>
Value load(hsa_signal_t signal) {
  const std::unique_lock lock = hold_lock_if_possible();
  const Value value = (inner.*Slot)(signal);
  record_wait({.name = entry_name<Slot>(), .signal = signal, .reference = value});
  return value;
}

template <auto Slot>
Value wait(hsa_signal_t signal, hsa_signal_condition_t condition, Value reference, uint64_t timeout,
           hsa_wait_state_t state) {
  const std::unique_lock lock = hold_lock_if_possible();
  const std::optional<Time> start = start_of_wait(timeout);
  const Value value = (inner.*Slot)(signal, condition, reference, timeout, state);
  record_wait({entry_name<Slot>(), start, signal, condition, reference,
               holds(value, condition, reference), state});
  return value;
}

uint32_t wait_any(uint32_t count, hsa_signal_t* signals, hsa_signal_condition_t* conditions,
                  Value* references, uint64_t timeout, hsa_wait_state_t state, Value* value) {
  const std::optional<Time> start = start_of_wait(timeout);
  const uint32_t index =
      inner.hsa_amd_signal_wait_any(count, signals, conditions, references, timeout, state, value);
  if (index < count) {
    record_wait({entry_name<&Table::hsa_amd_signal_wait_any>(), start, signals[index],
                 conditions[index], references[index], true, state});
  }
  return index;
}

template <auto Slot>
hsa_status_t wait_group(hsa_signal_group_t group, const hsa_signal_condition_t* conditions,
                        const Value* references, hsa_wait_state_t state, hsa_signal_t* signal,
                        Value* value) {
  const std::optional<Time> start = start_of_wait(UINT64_MAX);
  const hsa_status_t status = (inner.*Slot)(group, conditions, references, state, signal, value);
  if (status == HSA_STATUS_SUCCESS) {
    record_wait({.name = entry_name<Slot>(),
                 .start = start,
                 .signal = *signal,
                 .reference = *value,
                 .state = state});
  }
  return status;
}

enum class Change { replaces, updates };

/// The last argument is the value that the call brings.
template <Change Kind, auto Slot, class... Values>
auto change(hsa_signal_t signal, Values... values) {
  const auto describe = [&](traces::Call& call) {
    call.value = std::array{values...}.back();
    const auto* layout = pointer_to<amd_signal_t>(signal.handle);
    if (signal.handle < page_size.count() || layout->kind != AMD_SIGNAL_KIND_USER) return;
    traces::Recorder& recorder = back_end->recorder();
    const Address address = value_address(signal);
    back_end->settle(signal);
    call.signal = recorder.signal_id(address);
    if (Kind == Change::replaces) {
      recorder.signal_stored(address, call.id, this_thread());
    } else {
      recorder.signal_updated(address, call.id, this_thread());
    }
  };
  return recorded<Slot>(describe, signal, values...);
}

hsa_status_t destroy(hsa_signal_t signal) {
  if_recording([&](traces::Recorder& recorder) {
    back_end->settle(signal);
    recorder.forget_signal(value_address(signal));
  });
  return inner.hsa_signal_destroy(signal);
}

struct Handler {
  Outcome outcome;
  hsa_amd_signal_handler function;
  void* argument;
};

bool run_handler(Value value, void* pointer) {
  std::unique_ptr<Handler> handler(static_cast<Handler*>(pointer));
  record_wait(handler->outcome);
  const bool again = handler->function(value, handler->argument);
  if (again) static_cast<void>(handler.release());
  return again;
}

hsa_status_t add_handler(hsa_signal_t signal, hsa_signal_condition_t condition, Value reference,
                         hsa_amd_signal_handler function, void* argument) {
  constexpr auto slot = &Table::hsa_amd_signal_async_handler;
  if (function == nullptr) return (inner.*slot)(signal, condition, reference, nullptr, argument);
  auto handler = std::make_unique<Handler>(Handler{
      {entry_name<slot>(), std::nullopt, signal, condition, reference}, function, argument});
  const hsa_status_t status =
      (inner.*slot)(signal, condition, reference, run_handler, handler.get());
  if (status == HSA_STATUS_SUCCESS) static_cast<void>(handler.release());
  return status;
}

template <auto... Slots>
void wrap_loads(Table& table) {
  ((table.*Slots = load<Slots>), ...);
}

template <auto... Slots>
void wrap_waits(Table& table) {
  ((table.*Slots = wait<Slots>), ...);
}

template <Change Kind, auto Slot, class Result, class... Values>
void wrap_change(Result (*&entry)(hsa_signal_t, Values...)) {
  entry = change<Kind, Slot, Values...>;
}

template <Change Kind, auto... Slots>
void wrap_changes(Table& table) {
  (wrap_change<Kind, Slots>(table.*Slots), ...);
}

}  // namespace

void wrap_signal_calls(Table& table) {
  using enum Change;
  wrap_loads<COPYSIM_LOAD_ORDERS(hsa_signal_load)>(table);
  wrap_waits<COPYSIM_LOAD_ORDERS(hsa_signal_wait)>(table);
  wrap_changes<replaces, COPYSIM_SIGNAL_REPLACEMENTS>(table);
  wrap_changes<updates, COPYSIM_SIGNAL_UPDATES>(table);
  table.hsa_amd_signal_wait_any = wait_any;
  table.hsa_signal_group_wait_any_relaxed = wait_group<&Table::hsa_signal_group_wait_any_relaxed>;
  table.hsa_signal_group_wait_any_scacquire =
      wait_group<&Table::hsa_signal_group_wait_any_scacquire>;
  table.hsa_signal_destroy = destroy;
  table.hsa_amd_signal_async_handler = add_handler;
}

}  // namespace copysim::hsa::front
