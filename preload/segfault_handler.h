#pragma once

#include "model/memory/address_space.h"
#include "preload/scheduler.h"

namespace copysim::preload {

/// Turns a crash on simulated memory into a finding. Any other crash goes where it would have.
void catch_faults_on(model::AddressSpace& memory, Scheduler::Stop stop);

}  // namespace copysim::preload
