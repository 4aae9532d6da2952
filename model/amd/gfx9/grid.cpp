#include "model/amd/gfx9/grid.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/device_error.h"

namespace copysim::model::gfx9 {
namespace {

/// A wave's turn, and a slice, in issue cycles.
constexpr u64 turn = 1024;
constexpr u64 slice = 256 * turn;

}  // namespace

Grid::Grid(Context& context, NodeId gpu, std::shared_ptr<Program> program, const Launch& launch)
    : m_context(context),
      m_gpu(gpu),
      m_program(std::move(program)),
      m_launch(launch),
      m_memory(context, gpu, launch.packet_address),
      m_start(context.clock.now()) {
  const aql::Dispatch& packet = m_launch.packet;
  const u64 items = u64{packet.workgroup[0]} * packet.workgroup[1] * packet.workgroup[2];
  if (items == 0 || items > largest_workgroup) {
    throw DeviceError::fault(fmt::format("a workgroup of {} items is not from 1 to {}",
                                         fmt::join(packet.workgroup, " x "), largest_workgroup));
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    m_group_counts[axis] = static_cast<u32>(divide_up(packet.grid[axis], packet.workgroup[axis]));
    m_groups *= m_group_counts[axis];
  }
  const machine::Gpu& hardware = context.machine.gpu;
  const u64 slots =
      u64{hardware.compute_units} * simds_per_compute_unit * waves_per_simd(hardware.target);
  m_concurrency = std::min(slots, std::min(slots, m_groups) * divide_up(items, wave_size));
}

Load Grid::run_slice() {
  const FractionalTime cycle = cycle_time(m_context.machine.gpu);
  FractionalTime wave_time{};
  u64 cycles = 0;
  while (cycles < slice && !finished()) {
    std::unique_ptr<Wave> wave;
    if (m_next_group < m_groups && m_resident.size() < m_concurrency) {
      wave = next_wave();
    } else {
      wave = std::move(m_resident.front());
      m_resident.pop_front();
    }
    const FractionalTime age_before = wave->age;
    const u64 issued = run(*wave);
    cycles += issued;
    wave->age += static_cast<double>(issued) * cycle;
    wave_time += wave->age - age_before;
    m_oldest_wave = std::max(m_oldest_wave, wave->age);
    if (wave->ended) {
      m_spare = std::move(wave);
    } else {
      m_resident.push_back(std::move(wave));
    }
  }
  m_cycles += cycles;

  // Too few waves cannot hide their own latency, however free the SIMDs and the links are.
  Load load{.initiator = m_gpu, .cycles = static_cast<double>(cycles)};
  m_memory.end_slice(load);
  load.at_least = wave_time / static_cast<double>(m_concurrency);
  if (finished()) {
    load.at_least = std::max(load.at_least, m_start + m_oldest_wave - m_context.clock.now());
  }
  return load;
}

u64 Grid::run(Wave& wave) {
  u64 cycles = 0;
  Instruction* instruction = wave.resume_at;
  while (true) {
    wave.pc = instruction->next_address;
    instruction->execute(wave, *instruction);
    cycles += instruction->cycles;
    if (wave.ended) return cycles;
    instruction = &m_program->following(*instruction, wave.pc);
    if (cycles >= turn) break;
  }
  wave.resume_at = instruction;
  return cycles;
}

std::unique_ptr<Wave> Grid::next_wave() {
  const aql::Dispatch& packet = m_launch.packet;
  Triple group{};
  Triple size{};  // The last group along an axis may be cut short.
  u64 rest = m_next_group;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    group[axis] = static_cast<u32>(rest % m_group_counts[axis]);
    rest /= m_group_counts[axis];
    size[axis] = std::min<u32>(packet.workgroup[axis],
                               packet.grid[axis] - group[axis] * packet.workgroup[axis]);
  }
  const u32 items = size[0] * size[1] * size[2];
  const u32 lanes = std::min(wave_size, items - m_next_item);

  std::unique_ptr<Wave> wave = m_spare ? std::move(m_spare) : std::make_unique<Wave>();
  wave->vectors.resize(m_program->vector_count());
  wave->ended = false;
  wave->resume_at = &m_program->at(m_program->entry());
  wave->memory = &m_memory;
  wave->age = {};
  wave->load_in_flight = {};
  wave->plain_scalars.reset();
  wave->plain_vectors.reset();
  wave->set_pair(exec_register, all_lanes >> (wave_size - lanes));
  set_scalar_inputs(*wave, group);
  set_item_ids(*wave, size, m_next_item);

  ++m_waves;
  m_next_item += lanes;
  if (m_next_item == items) {
    m_next_item = 0;
    ++m_next_group;
  }
  return wave;
}

void Grid::set_scalar_inputs(Wave& wave, const Triple& group) const {
  using enum KernelDescriptor::Input;
  const KernelDescriptor& descriptor = m_program->descriptor();
  u16 next = descriptor.wants(private_buffer) ? 4 : 0;
  const auto give = [&](KernelDescriptor::Input input, u64 value) {
    if (descriptor.wants(input)) wave.set_pair(std::exchange(next, next + 2), value);
  };
  give(dispatch_pointer, m_launch.packet_address);
  give(queue_pointer, m_launch.queue_address);
  give(argument_pointer, m_launch.packet.arguments);
  give(dispatch_id, m_launch.packet_index);

  next = descriptor.user_registers();
  for (u32 axis = 0; axis < 3; ++axis) {
    if (descriptor.wants_workgroup_id(axis)) wave.scalars[next++] = group[axis];
  }
}

void Grid::set_item_ids(Wave& wave, const Triple& size, u32 first_item) const {
  const u32 axes = std::min(m_program->descriptor().item_id_dimensions(), 3U);
  const bool packed = m_context.machine.gpu.target == machine::Target::gfx90a;
  Triple id{first_item % size[0], first_item / size[0] % size[1], first_item / size[0] / size[1]};
  for (u32 lane = 0; lane < wave_size; ++lane) {
    if (packed) {
      wave.vectors[0][lane] = id[0] | (axes > 1 ? id[1] << 10 : 0) | (axes > 2 ? id[2] << 20 : 0);
    } else {
      for (u32 axis = 0; axis < axes; ++axis) wave.vectors[axis][lane] = id[axis];
    }
    if (++id[0] < size[0]) continue;
    id[0] = 0;
    if (++id[1] < size[1]) continue;
    id[1] = 0;
    ++id[2];
  }
}

void Grid::describe(traces::Operation& record) const {
  const Footprint& footprint = m_memory.footprint();
  const Bytes written = footprint.total(Access::write);
  if (m_memory.only_moves_data() && written > Bytes{}) {
    record.work =
        footprint.total(Access::read) >= written ? traces::Work::copy : traces::Work::fill;
    record.engine = traces::Engine::blit;
  }
  record.kernel = {.name = m_context.recorder.kernel_name(m_launch.packet.descriptor),
                   .waves = m_waves,
                   .cycles = m_cycles,
                   .stalls = m_memory.stalls()};
  footprint.describe(record, m_context.topology, m_gpu);
}

}  // namespace copysim::model::gfx9
