#pragma once

#include <functional>
#include <map>
#include <span>

#include "hsa_shim/passthrough/device_trace.h"

namespace copysim::hsa {

/// Records asynchronous copies on real devices, from ROCr's profiling timestamps. Those live in the
/// completion signal, so they are read when the program next touches it, which delays no copy.
/// Only where copies share a signal does one get a signal of ours, and a handler to pass it on.
class CopyTimer {
 public:
  struct Copy {
    const void* destination = nullptr;
    const void* source = nullptr;
    Bytes size;
    hsa_agent_t copier{};
    std::span<const hsa_signal_t> dependencies;
  };

  CopyTimer(const Table& real, DeviceTrace& trace) : m_real(real), m_trace(trace) {}

  /// `submit` makes the real call, with the completion signal that it is given.
  hsa_status_t time(const Copy& copy, hsa_signal_t completion,
                    const std::function<hsa_status_t(hsa_signal_t)>& submit);
  /// `call` makes the real call, which returns when the work is done. A fill has no source.
  hsa_status_t time_blocking(const Copy& copy, const std::function<hsa_status_t()>& call);

  /// Records the copy that `signal` stands for, if that has finished.
  void collect(hsa_signal_t signal);
  void collect_all();
  /// The signal is about to be destroyed.
  void forget(hsa_signal_t signal);
  /// As `hsa_amd_profiling_get_async_copy_time`.
  hsa_status_t times_of(hsa_signal_t signal, hsa_amd_profiling_async_copy_time_t* times);

 private:
  struct Pending {
    traces::Operation record;
    std::vector<hsa_signal_t> dependencies;
    hsa_signal_t completion{};
  };

  struct Relay {
    CopyTimer* timer = nullptr;
    hsa_signal_t ours{};
    Pending pending;
  };

  Pending begin(const Copy& copy, hsa_signal_t completion);
  hsa_amd_profiling_async_copy_time_t finish(Pending& pending, hsa_signal_t stamped);
  hsa_status_t submit_through_relay(Pending pending,
                                    const std::function<hsa_status_t(hsa_signal_t)>& submit);
  static bool pass_on(hsa_signal_value_t value, void* relay);

  const Table& m_real;
  DeviceTrace& m_trace;
  // Both by the program's signal, and under the trace's lock.
  std::map<std::uint64_t, Pending> m_pending;
  std::map<std::uint64_t, hsa_amd_profiling_async_copy_time_t> m_relayed_times;
};

}  // namespace copysim::hsa
