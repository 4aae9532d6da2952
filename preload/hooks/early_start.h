#pragma once

namespace copysim::preload {

/// Threads that race to open the GPU would leave no two runs alike. So a program that links HIP or
/// HSA itself gets its scheduler with its first thread, if it has none yet.
void start_scheduling_if_gpu_program();

}  // namespace copysim::preload

/// What the simulator's library exports for that.
extern "C" void copysim_start_scheduling();
