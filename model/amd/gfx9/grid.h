#pragma once

#include <deque>
#include <memory>

#include "model/amd/gfx9/dispatcher.h"

namespace copysim::model::gfx9 {

/// All the workgroups of one dispatch. As many as the GPU holds are resident and take turns.
class Grid {
 public:
  /// Throws DeviceError if a workgroup cannot fit a compute unit. `touches` may be null.
  Grid(Context& context, NodeId gpu, std::shared_ptr<Program> program, const Launch& launch,
       Touches* touches);

  [[nodiscard]] bool finished() const { return !m_dispatcher.has_more() && m_resident.empty(); }

  /// Executes a bounded number of instructions, and returns what they asked of the hardware.
  /// Throws DeviceError if the kernel cannot go on, or seems never to end.
  Load run_slice();

  /// Says what the finished kernel did. One that only moved data is a copy or a fill.
  void describe(traces::Operation& record) const;

 private:
  /// Returns false if it stopped early because all waves were waiting for something outside.
  bool take_turns(Effort& effort);
  [[nodiscard]] bool has_room() const;
  std::unique_ptr<Workgroup> next_group();
  void check_progress(bool has_advanced);

  Context& m_context;
  NodeId m_gpu;
  std::shared_ptr<Program> m_program;
  Address m_descriptor;
  WaveMemory m_memory;
  Dispatcher m_dispatcher;
  Time m_start;

  std::deque<std::unique_ptr<Workgroup>> m_resident;
  std::unique_ptr<Workgroup> m_spare;
  u64 m_slices = 0;
  u64 m_waves = 0;
  u64 m_waves_ended = 0;
  u64 m_cycles = 0;
  u64 m_cycles_at_progress = 0;
  u64 m_idle_slices = 0;
  FractionalTime m_oldest_wave{};
};

}  // namespace copysim::model::gfx9
