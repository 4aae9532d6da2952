#pragma once

#include <hsa/amd_hsa_signal.h>

#include <mutex>
#include <span>
#include <type_traits>

#include "hsa_shim/api/front.h"

/// What the recording wrappers share.
namespace copysim::hsa::front {

extern Table inner;
extern BackEnd* back_end;

void wrap_memory_calls(Table& table);
void wrap_signal_calls(Table& table);

/// Runs `record` under the back end's lock, if there is a trace yet.
void if_recording(auto record) {
  if (const std::unique_lock lock(*back_end, std::try_to_lock); lock) record(back_end->recorder());
}

/// Taking the lock again is then nearly free.
inline std::unique_lock<BackEnd> hold_lock_if_possible() {
  if (!back_end->locks_for_calls()) return {};
  return {*back_end, std::try_to_lock};
}

/// The address by which the model knows a signal.
inline Address value_address(hsa_signal_t signal) {
  return signal.handle + offsetof(amd_signal_t, value);
}

/// A caller's list of signals, which may be null.
inline std::span<const hsa_signal_t> listed(std::uint32_t count, const hsa_signal_t* signals) {
  return {signals, signals == nullptr ? 0 : count};
}

/// Forwards a call and records it. `describe(call)` fills in what is known beforehand.
template <auto Slot, class... Arguments>
auto recorded(auto describe, Arguments... arguments) {
  const std::unique_lock lock = hold_lock_if_possible();
  traces::Call call{.name = entry_name<Slot>()};
  const traces::Origin outer = traces::Recorder::origin();
  if_recording([&](traces::Recorder& recorder) {
    call.id = recorder.next_event();
    call.thread = back_end->thread();
    call.start = back_end->now();
    describe(call);
    traces::Recorder::origin() = {call.id, call.thread, call.start};
  });
  const auto finish = [&] {
    traces::Recorder::origin() = outer;
    if_recording([&](traces::Recorder& recorder) {
      call.end = back_end->now();
      call.before = back_end->interlude_before(call.id);
      recorder.write(call);
    });
  };

  using Result = decltype((inner.*Slot)(arguments...));
  if constexpr (std::is_void_v<Result>) {
    (inner.*Slot)(arguments...);
    finish();
  } else {
    const Result result = (inner.*Slot)(arguments...);
    if constexpr (std::is_same_v<Result, hsa_status_t>) {
      if (result != HSA_STATUS_SUCCESS) call.error = result;
    }
    finish();
    return result;
  }
}

}  // namespace copysim::hsa::front
