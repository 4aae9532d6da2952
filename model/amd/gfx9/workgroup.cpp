#include "model/amd/gfx9/workgroup.h"

#include <algorithm>

namespace copysim::model::gfx9 {
namespace {

using State = Wave::State;

void run_wave(Program& program, Wave& wave, Effort& effort) {
  const u64 cycles_before = wave.cycles;
  const FractionalTime age_before = wave.age();
  const u64 end = cycles_before + Workgroup::turn;
  wave.state = State::running;
  Instruction* instruction = wave.resume_at;
  do {
    wave.pc = instruction->next_address;
    wave.execute(*instruction);
    wave.cycles += instruction->cycles;
    if (wave.state == State::ended) break;
    instruction = &program.following(*instruction, wave.pc);
  } while (wave.state == State::running && wave.cycles < end);
  wave.resume_at = instruction;

  const FractionalTime age = wave.age();
  effort.cycles += wave.cycles - cycles_before;
  effort.wave_time += age - age_before;
  effort.oldest_wave = std::max(effort.oldest_wave, age);
}

/// They all leave when the last has come.
void leave_barrier(std::vector<Wave>& waves, Effort& effort) {
  FractionalTime last{};
  for (const Wave& wave : waves) {
    if (wave.state == State::at_barrier) last = std::max(last, wave.age());
  }
  for (Wave& wave : waves) {
    if (wave.state != State::at_barrier) continue;
    const FractionalTime wait = last - wave.age();
    wave.waited += wait;
    effort.wave_time += wait;
    wave.state = State::running;
  }
}

}  // namespace

bool Workgroup::take_turn(Program& program, Effort& effort) {
  const u64 end = effort.cycles + turn * alive;
  while (true) {
    std::size_t at_barrier = 0;
    std::size_t polling = 0;
    for (Wave& wave : waves) {
      if (wave.state == State::running || wave.state == State::polling) {
        run_wave(program, wave, effort);
        alive -= wave.state == State::ended ? 1 : 0;
        effort.waves_ended += wave.state == State::ended ? 1 : 0;
      }
      at_barrier += wave.state == State::at_barrier ? 1 : 0;
      polling += wave.state == State::polling ? 1 : 0;
    }
    // A barrier does not wait for waves that have ended.
    if (alive == 0 || at_barrier < alive) return polling == 0 || polling + at_barrier < alive;
    leave_barrier(waves, effort);
    if (effort.cycles >= end) return true;
  }
}

}  // namespace copysim::model::gfx9
