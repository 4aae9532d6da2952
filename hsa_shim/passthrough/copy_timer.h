#pragma once

#include <functional>
#include <map>
#include <span>

#include "hsa_shim/passthrough/device_run.h"

namespace copysim::hsa {

/// Records asynchronous copies on real devices, from ROCr's profiling timestamps. Those live in the
/// completion signal, so they are read when the program next touches it, which delays no copy.
/// Only where copies share a signal does one get a signal of ours, and a handler to pass it on.
class CopyTimer final : public events::Observer {
 public:
  CopyTimer(const Table& real, DeviceRun& run) : m_real(real), m_run(run) {}

  /// Times the copy that the calling thread's call requests. `submit` makes the real call, with the
  /// completion signal that it is given.
  hsa_status_t time(hsa_signal_t completion,
                    const std::function<hsa_status_t(hsa_signal_t)>& submit);
  void collect_all();

  void call_began(events::ApiCall& call) override;
  /// A blocking copy takes as long as its call.
  void call_ended(events::ApiCall& call) override;
  void wait_ended(const events::SignalWait& wait) override { collect(signal_at(wait.signal)); }
  void signal_destroyed(Address signal) override;

  /// As `hsa_amd_profiling_get_async_copy_time`.
  hsa_status_t times_of(hsa_signal_t signal, hsa_amd_profiling_async_copy_time_t* times);

 private:
  struct Pending {
    events::Operation record;
    std::vector<hsa_signal_t> dependencies;
    hsa_signal_t completion{};
  };

  struct Relay {
    CopyTimer* timer = nullptr;
    hsa_signal_t ours{};
    Pending pending;
  };

  Pending begin(const events::CopyRequest& copy);
  /// Records the copy that `signal` stands for, if that has finished.
  void collect(hsa_signal_t signal);
  hsa_amd_profiling_async_copy_time_t finish(Pending& pending, hsa_signal_t stamped);
  hsa_status_t submit_through_relay(Pending pending,
                                    const std::function<hsa_status_t(hsa_signal_t)>& submit);
  static bool pass_on(hsa_signal_value_t value, void* relay);

  const Table& m_real;
  DeviceRun& m_run;
  // Both by the program's signal, and under the trace's lock.
  std::map<std::uint64_t, Pending> m_pending;
  std::map<std::uint64_t, hsa_amd_profiling_async_copy_time_t> m_relayed_times;
};

}  // namespace copysim::hsa
