#pragma once

#include <unordered_map>

#include "events/event_stream.h"
#include "traces/process_log.h"

namespace copysim::traces {

/// Turns one process's events into records. It adds who wrote each signal that was waited for, and
/// what each thread did between its records, which is what a replay needs.
class Recorder : public Observer {
 public:
  explicit Recorder(EventStream& events) : m_events(events) {}

  void noticed(const Notice& notice) override;
  void call_began(ApiCall& call) override;
  void call_ended(ApiCall& call) override;
  void wait_ended(const SignalWait& wait) override;
  void signal_destroyed(Address signal) override { m_signals.erase(signal); }
  void signal_seen(std::string_view unit, Address signal, std::vector<Cause>& causes) override;
  void operation_finished(Operation& operation, std::optional<Address> signal) override;

 protected:
  virtual void store(std::string_view packed) = 0;
  void write(const auto& record) { store(m_packer.pack(record)); }

  EventStream& m_events;

 private:
  /// A queue, an engine or a thread, whose later writes to a signal imply its earlier ones.
  using Writer = const void*;

  struct SignalHistory {
    std::vector<std::pair<Writer, EventId>> writes;
    std::vector<Writer> informed;  ///< Who knows of the latest.
  };

  void describe(const CopyRequest& copy, Call& record);
  void describe(const SignalWrite& write, Call& record);
  void describe(const AllocationRequest& request, Call& record) { record.bytes = request.size; }
  void describe(const PinRequest& request, Call& record) { record.bytes = request.host.size(); }
  void describe(const auto& request, Call& record);

  SignalHistory& history_of(Address signal) { return m_signals[align_down(signal, 8_B)]; }
  void note_write(Address signal, EventId event, Writer writer);
  std::optional<HostActivity> activity_before(EventId event);

  RecordPacker m_packer;
  std::unordered_map<Address, SignalHistory> m_signals;
  /// The calls that are under way, on any thread. Their buffers may be gone by their ends.
  std::vector<Call> m_open_calls;
};

/// Records a process on real devices.
class DeviceRecorder final : public Recorder {
 public:
  DeviceRecorder(EventStream& events, const std::filesystem::path& work_directory);

  /// The child must leave its parent's log alone.
  void forked() override { m_is_abandoned = true; }

 private:
  void store(std::string_view packed) override;

  ProcessLog m_log;
  bool m_is_abandoned = false;
};

}  // namespace copysim::traces
