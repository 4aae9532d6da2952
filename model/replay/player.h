#pragma once

#include "model/replay/hardware.h"
#include "model/replay/plan.h"
#include "model/replay/step_reader.h"
#include "traces/process_log.h"

namespace copysim::replay {

/// Plays the threads of one process, and writes their records with new times.
///
/// A stretch of a thread takes what it costs on the target, plus whatever of its recorded length
/// the recorded machine's costs do not explain, such as sleeps. The hardware is simulated afresh.
class Player {
 public:
  struct Setup {
    Index& index;
    StepReader& reader;
    const MachineCosts* recorded;  ///< Null for a trace from real devices.
    const MachineCosts& target;
    Planner* planner;  ///< Null to leave the copies as they are.
    bool keeps_advice;
    traces::ProcessLog& log;
  };

  explicit Player(const Setup& setup);

  /// Throws InputError or DeviceError if the trace cannot run on the target.
  void run();

 private:
  struct Thread {
    const MachineCosts* recorded =
        nullptr;  ///< Null while its records' times say nothing of the model.
    Time then{};  ///< How far it has come in the recording.
    Time now{};
    Time last_wait_then{};
    Time last_wait_now{};
  };

  void play_thread(traces::ThreadId id, EventId first);
  void play(Thread& thread, Step step);
  void play_call(Thread& thread, traces::Call call, Step& step);
  void hand_over(Thread& thread, traces::Operation operation, const traces::Call& call);
  void play_wait(Thread& thread, traces::Wait wait);
  void play_operation(Thread& thread, traces::Operation operation);
  bool play_replacement(Thread& thread, const Step& step);

  void reach(Thread& thread, Time then, EventId id,
             const std::optional<traces::HostActivity>& before, std::int64_t own_calls);
  void spend(Thread& thread, Time until_then, auto cost);
  void catch_up(Thread& thread, EventId rank);
  std::pair<Time, Time> await_signal(const Thread& thread, std::span<const traces::Cause> causes);
  [[nodiscard]] EventId awaited_within(EventId id, Time after, Time until);

  void write(const auto& record) { m_log.append(m_packer.pack(record)); }
  void write_notes_before(std::uint64_t offset);

  Index& m_index;
  StepReader& m_reader;
  const MachineCosts* m_recorded;
  const MachineCosts& m_target;
  Planner* m_planner;
  bool m_keeps_advice;
  traces::ProcessLog& m_log;
  traces::RecordPacker m_packer;
  Hardware m_hardware;
};

}  // namespace copysim::replay
