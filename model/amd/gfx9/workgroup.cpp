#include "model/amd/gfx9/workgroup.h"

#include <algorithm>
#include <utility>

#include "model/amd/gfx9/lockstep.h"
#include "model/amd/gfx9/loop_follower.h"

namespace copysim::model::gfx9 {
namespace {

using State = Wave::State;

/// Even unoptimised, a copy or a fill touches memory within a few turns.
constexpr u32 most_quiet_turns = 16;

/// Where a wave stood when its turn began.
struct TurnStart {
  u64 cycles = 0;
  FractionalTime age{};
};

void run_until(u64 end, Program& program, Wave& wave, auto execute) {
  Instruction* instruction = wave.resume_at;
  while (wave.state == State::running && wave.cycles < end) {
    wave.pc = instruction->next_address;
    execute(*instruction);
    wave.cycles += instruction->cycles;
    if (wave.state == State::ended) break;
    instruction = &program.following(*instruction, wave.pc);
  }
  wave.resume_at = instruction;
}

void finish_turn(Program& program, Wave& wave, TurnStart start, Effort& effort) {
  const u64 end = start.cycles + Workgroup::turn;
  if (wave.state == State::polling) wave.state = State::running;
  const Bytes moved = wave.moved;
  if (wave.follower == nullptr) [[likely]] {
    run_until(end, program, wave, [&](const Instruction& next) { wave.execute(next); });
  } else {
    run_until(end, program, wave,
              [&](const Instruction& next) { wave.follower->execute(wave, next); });
  }
  if (wave.cycles >= end) {
    wave.quiet_turns = wave.moved == moved ? wave.quiet_turns + 1 : 0;
    if (wave.quiet_turns > most_quiet_turns) wave.memory->note_computing();
  }

  const FractionalTime age = wave.age();
  effort.cycles += wave.cycles - start.cycles;
  effort.wave_time += age - start.age;
  effort.oldest_wave = std::max(effort.oldest_wave, age);
}

/// Those at the barrier wait at least until the youngest of the others. If that were charged only
/// when they leave, a long spin by one wave would be paid for after it had ended.
void wait_at_barrier(std::vector<Wave>& waves, Effort& effort) {
  FractionalTime youngest = FractionalTime::max();
  for (const Wave& wave : waves) {
    if (wave.state != State::at_barrier && wave.state != State::ended)
      youngest = std::min(youngest, wave.age());
  }
  for (Wave& wave : waves) {
    if (wave.state != State::at_barrier || wave.age() >= youngest) continue;
    effort.wave_time += youngest - wave.age();
    wave.waited += youngest - wave.age();
  }
}

/// They all leave when the last has come, and when the traffic of all has settled.
void leave_barrier(std::vector<Wave>& waves, Effort& effort) {
  FractionalTime last{};
  FractionalTime born{};
  Bytes unsettled;
  for (const Wave& wave : waves) {
    if (wave.state != State::at_barrier) continue;
    last = std::max(last, wave.age());
    born = std::max(born, wave.born);
    unsettled = std::max(unsettled, wave.moved - wave.settled);
  }
  for (Wave& wave : waves) {
    if (wave.state != State::at_barrier) continue;
    const FractionalTime wait = last - wave.age();
    wave.waited += wait;
    wave.born = born;
    wave.settled = wave.moved - unsettled;  // It may wrap: only the difference is used.
    effort.wave_time += wait;
    wave.state = State::running;
  }
}

}  // namespace

void Workgroup::enter_slice(u64 number) {
  if (std::exchange(slice, number) == number) return;
  for (Wave& wave : waves) {
    wave.settled = wave.moved;
    if (wave.state == State::settling) wave.state = State::running;
  }
}

bool Workgroup::take_turn(Program& program, Effort& effort) {
  const u64 end = effort.cycles + turn * alive;
  bool is_new = waves.front().cycles == 0;
  if (is_new) run_in_lockstep(program, waves, turn);
  for (;; is_new = false) {
    std::size_t at_barrier = 0;
    std::size_t polling = 0;
    for (Wave& wave : waves) {
      if (is_new || wave.state == State::running || wave.state == State::polling) {
        finish_turn(program, wave, is_new ? TurnStart{} : TurnStart{wave.cycles, wave.age()},
                    effort);
        alive -= wave.state == State::ended ? 1 : 0;
        effort.waves_ended += wave.state == State::ended ? 1 : 0;
      }
      at_barrier += wave.state == State::at_barrier ? 1 : 0;
      polling += wave.state == State::polling || wave.state == State::settling ? 1 : 0;
    }
    // A barrier does not wait for waves that have ended.
    if (alive == 0 || at_barrier < alive) {
      if (at_barrier != 0) wait_at_barrier(waves, effort);
      return polling == 0 || polling + at_barrier < alive;
    }
    leave_barrier(waves, effort);
    if (effort.cycles >= end) return true;
  }
}

}  // namespace copysim::model::gfx9
