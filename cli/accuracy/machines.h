#pragma once

#include <map>

#include "cli/accuracy/measurement.h"
#include "model/machine/machine_file.h"

namespace copysim::accuracy {

/// Loads each setup once.
class Machines {
 public:
  struct Loaded {
    explicit Loaded(const Setup& setup)
        : machine(machine::load_machine(setup.machine, setup.overrides)), topology(machine) {}

    machine::Machine machine;
    machine::Topology topology;
  };

  const Loaded& operator[](const Setup& setup) {
    return m_loaded.try_emplace(setup, setup).first->second;
  }

 private:
  std::map<Setup, Loaded> m_loaded;
};

}  // namespace copysim::accuracy
