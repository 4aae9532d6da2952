#pragma once

#include <vector>

#include "model/machine/topology.h"

namespace copysim::model {

/// ROCr's choice among one GPU's SDMA engines, by the two nodes that a copy names.
class EngineChoice {
 public:
  static constexpr std::uint32_t upload_engine = 0;
  static constexpr std::uint32_t download_engine = 1;
  /// By default, a copy within one GPU goes to a blit kernel from this size up.
  static constexpr Bytes smallest_blit = 1_MiB;

  EngineChoice(const machine::Machine& machine, const machine::Topology& topology)
      : m_machine(machine), m_topology(topology) {}

  [[nodiscard]] bool uses_xgmi_engines(machine::NodeId from, machine::NodeId to) const;
  /// Each peer gets the next xGMI engine, on first use.
  std::uint32_t engine_for(machine::NodeId from, machine::NodeId to);
  struct Share {
    std::uint32_t engine = 0;
    Bytes offset;
    Bytes size;
  };
  /// How a release that gangs engines splits a copy which names none, with the leader's share
  /// first. Empty if it does not.
  [[nodiscard]] std::vector<Share> gang_for(machine::NodeId from, machine::NodeId to,
                                            Bytes size) const;
  /// The number of links between two GPUs, as ROCr works it out from what Linux reports.
  [[nodiscard]] std::uint32_t reported_links(machine::NodeId from, machine::NodeId to) const;
  /// Whether a program may ask for that engine.
  [[nodiscard]] bool allows(std::uint32_t engine, machine::NodeId from, machine::NodeId to) const;

 private:
  [[nodiscard]] bool is_upload(machine::NodeId from, machine::NodeId to) const {
    return !m_topology.is_gpu(from) && m_topology.is_gpu(to);
  }

  const machine::Machine& m_machine;
  const machine::Topology& m_topology;
  std::vector<machine::NodeId> m_xgmi_peers;
};

}  // namespace copysim::model
