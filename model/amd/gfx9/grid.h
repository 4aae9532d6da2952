#pragma once

#include <deque>
#include <memory>

#include "model/amd/aql_packets.h"
#include "model/amd/gfx9/program.h"
#include "model/amd/gfx9/wave_memory.h"

namespace copysim::model::gfx9 {

struct Launch {
  aql::Dispatch packet;
  Address packet_address = 0;
  u64 packet_index = 0;
  Address queue_address = 0;
};

/// All the waves of one dispatch. As many as the GPU holds are resident and take turns.
class Grid {
 public:
  /// Throws DeviceError if the packet's sizes are illegal.
  Grid(Context& context, NodeId gpu, std::shared_ptr<Program> program, const Launch& launch);

  [[nodiscard]] bool finished() const { return m_next_group == m_groups && m_resident.empty(); }

  /// Executes a bounded number of instructions, and returns what they asked of the hardware.
  Load run_slice();

  /// Says what the finished kernel did. One that only moved data is a copy or a fill.
  void describe(traces::Operation& record) const;

 private:
  using Triple = std::array<u32, 3>;

  std::unique_ptr<Wave> next_wave();
  void set_scalar_inputs(Wave& wave, const Triple& group) const;
  void set_item_ids(Wave& wave, const Triple& size, u32 first_item) const;
  u64 run(Wave& wave);

  Context& m_context;
  NodeId m_gpu;
  std::shared_ptr<Program> m_program;
  Launch m_launch;
  WaveMemory m_memory;
  Time m_start;
  Triple m_group_counts{};
  u64 m_groups = 1;
  u64 m_concurrency = 0;

  u64 m_next_group = 0;
  u32 m_next_item = 0;
  std::deque<std::unique_ptr<Wave>> m_resident;
  std::unique_ptr<Wave> m_spare;
  u64 m_waves = 0;
  u64 m_cycles = 0;
  FractionalTime m_oldest_wave{};
};

}  // namespace copysim::model::gfx9
