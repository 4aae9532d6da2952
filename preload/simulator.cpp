#include "preload/simulator.h"

namespace copysim::preload {

constinit std::atomic<Simulator*> attached_simulator = nullptr;
__thread int simulator_depth = 0;

}  // namespace copysim::preload
