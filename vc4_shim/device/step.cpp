// The instruction counts are those of VC4C 3d89be8, as its emulator ran them.

#include "vc4_shim/device/step.h"

#include <algorithm>

#include "common/address.h"

namespace copysim::opencl {
namespace {

using namespace model::vc4;
using Loop = Qpu::Loop;

/// With its two DMAs, a round of the loop that copies one element is 21 instructions.
constexpr Loop element_loop{.instructions = 13, .hidden = 2};
/// A copy with a literal count is unrolled, and only advances its two addresses.
constexpr Loop unrolled_piece{.instructions = 2};
constexpr Loop block_loop{.instructions = 3 + branch_instructions};
constexpr Loop single_store{.instructions = 1, .hidden = 1};
/// Putting a run-time count, or the row of an element, into a setup word.
constexpr std::uint32_t count_instructions = 4;
constexpr std::uint32_t vpm_address_instructions = 2;

/// Holds the mutex for a scope, unless the program already does.
class Exclusive {
 public:
  Exclusive(Qpu& qpu, bool is_wanted) : m_qpu(is_wanted && !qpu.holds_mutex() ? &qpu : nullptr) {
    if (m_qpu != nullptr) m_qpu->lock_mutex();
  }
  ~Exclusive() {
    if (m_qpu != nullptr) m_qpu->unlock_mutex();
  }
  Exclusive(const Exclusive&) = delete;
  Exclusive& operator=(const Exclusive&) = delete;

 private:
  Qpu* m_qpu;
};

void issue(Qpu& qpu, std::initializer_list<DmaShape> round, std::uint64_t repeats, Loop loop) {
  qpu.dma(round, repeats, loop);
}

/// Between a register and memory that the TMU does not serve.
void transfer(Qpu& qpu, Path path, Access access, std::uint32_t size, bool locks) {
  if (path == Path::vpm) qpu.execute(vpm_address_instructions);
  const Exclusive exclusive(qpu, locks);
  qpu.access_vpm(access);
  if (path == Path::vpm) return;
  const auto rows = static_cast<std::uint32_t>(divide_up(size, vpm_row_bytes));
  issue(qpu, {{access, rows, std::min(size, vpm_row_bytes)}}, 1,
        access == Access::write ? single_store : Loop{});
}

/// Moves `rows` rows in blocks of at most `most`: into the VPM, out of it, or in and out again.
void move_rows(Qpu& qpu, const Step& step, std::uint32_t rows, std::uint32_t row_bytes,
               std::uint32_t most) {
  const auto move = [&](std::uint32_t height, std::uint32_t blocks) {
    if (height == 0 || blocks == 0) return;
    const DmaShape in{Access::read, height, row_bytes};
    const DmaShape out{Access::write, height, row_bytes};
    const Loop loop = blocks > 1 ? block_loop : Loop{};
    if (step.from != Path::vpm && step.to != Path::vpm) return issue(qpu, {in, out}, blocks, loop);
    issue(qpu, {step.to == Path::vpm ? in : out}, blocks, loop);
  };
  move(most, rows / most);
  move(rows % most, 1);
}

/// Through one scratch row of the VPM.
void copy_within_ram(Qpu& qpu, const Step& step) {
  const std::uint32_t count = step.size / step.element;
  const std::uint32_t payload = step.element - step.padding;
  const std::uint32_t piece = step.has_literal_count ? dividing_piece(count * payload) : payload;
  issue(qpu, {{Access::read, 1, piece}, {Access::write, 1, piece}}, count * payload / piece,
        step.has_literal_count ? unrolled_piece : element_loop);
}

void copy(Qpu& qpu, const Step& step) {
  if (step.from != Path::vpm && step.to != Path::vpm) return copy_within_ram(qpu, step);
  const std::uint32_t row = std::min(step.vpm_row, step.size);
  const auto rows = static_cast<std::uint32_t>(divide_up(step.size, row));
  qpu.execute(step.has_literal_count ? vpm_address_instructions : count_instructions);
  if (step.from != step.to) {
    return move_rows(qpu, step, rows, row == step.element ? row - step.padding : row,
                     most_rows(step.to == Path::vpm ? Access::read : Access::write));
  }
  for (std::uint32_t done = 0; done < rows; ++done) {
    qpu.access_vpm(Access::read);
    qpu.access_vpm(Access::write);
  }
}

/// As the hardware would allow, since VC4C has no such copy.
void copy_2d(Qpu& qpu, const Step& step, const StepRules& rules) {
  const bool is_within_ram = step.from != Path::vpm && step.to != Path::vpm;
  std::uint32_t most = most_rows(step.from != Path::vpm ? Access::read : Access::write);
  if (is_within_ram) most = std::min(most, rules.free_vpm_rows);
  if (std::uint64_t{step.stride} * step.element > longest_pitch) most = 1;
  qpu.execute(count_instructions);
  if (!is_within_ram || step.stride != 1) {
    return move_rows(qpu, step, step.size / step.element, step.element, most);
  }
  move_rows(qpu, step, step.size / vpm_row_bytes, vpm_row_bytes, most);
  if (const std::uint32_t rest = step.size % vpm_row_bytes) move_rows(qpu, step, 1, rest, 1);
}

/// The first work-item collects the others, and then each releases the next. An instruction can
/// only name a fixed semaphore, so each of the others branches to find its own.
void meet(Qpu& qpu, const StepRules& rules) {
  constexpr std::uint32_t find_role = 33;
  constexpr std::uint32_t saved_by_required_group = 15;
  constexpr std::uint32_t collect_one = 11;
  constexpr std::uint32_t find_semaphore = 22;
  constexpr std::uint32_t release_next = 9;

  if (rules.has_required_group && rules.group_size == 1) return;
  qpu.execute(find_role - (rules.has_required_group ? saved_by_required_group : 0));
  if (rules.group_size == 1) return;
  const std::uint32_t index = qpu.index();
  if (index == 0) {
    qpu.execute(collect_one);
    qpu.lower_semaphore(0, rules.group_size - 1, collect_one);
    return qpu.raise_semaphore(1);
  }
  qpu.raise_semaphore(0);
  qpu.execute(find_semaphore);
  qpu.lower_semaphore(index, 1, 2);
  if (index + 1 == rules.group_size) return;
  qpu.execute(release_next - 1);
  qpu.raise_semaphore(index + 1);
}

}  // namespace

std::uint32_t dividing_piece(std::uint32_t size) {
  for (std::uint32_t lanes = lane_count;; --lanes) {
    for (const std::uint32_t width : {4, 2, 1}) {
      if (size % (lanes * width) == 0) return lanes * width;
    }
  }
}

void perform(Qpu& qpu, const Step& step, const StepRules& rules) {
  switch (step.kind) {
    case StepKind::none: return;
    case StepKind::load:
      return transfer(qpu, step.from, Access::read, step.size, rules.implicit_locks);
    case StepKind::store:
      return transfer(qpu, step.to, Access::write, step.size, rules.implicit_locks);
    case StepKind::update: {
      // The library's atomics ask for the mutex themselves.
      const Exclusive exclusive(qpu, true);
      transfer(qpu, step.from, Access::read, step.size, false);
      qpu.execute(1);
      return transfer(qpu, step.to, Access::write, step.size, false);
    }
    case StepKind::assign: {
      const Exclusive exclusive(qpu, rules.implicit_locks);
      return copy(qpu, step);
    }
    case StepKind::copy: return copy(qpu, step);
    case StepKind::copy_2d: return copy_2d(qpu, step, rules);
    case StepKind::lock: return qpu.lock_mutex();
    case StepKind::unlock: return qpu.unlock_mutex();
    case StepKind::barrier: return meet(qpu, rules);
  }
}

}  // namespace copysim::opencl
