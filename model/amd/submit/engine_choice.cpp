#include "model/amd/submit/engine_choice.h"

#include <algorithm>

namespace copysim::model {

using machine::NodeId;

bool EngineChoice::uses_xgmi_engines(NodeId from, NodeId to) const {
  return m_machine.sdma.xgmi_engines != 0 && m_topology.same_hive(from, to);
}

std::uint32_t EngineChoice::engine_for(NodeId from, NodeId to) {
  const machine::Sdma& sdma = m_machine.sdma;
  if (!uses_xgmi_engines(from, to)) return is_upload(from, to) ? upload_engine : download_engine;
  if (std::ranges::count(m_xgmi_peers, to) == 0) m_xgmi_peers.push_back(to);
  const auto rank = std::ranges::find(m_xgmi_peers, to) - m_xgmi_peers.begin();
  return sdma.engines + static_cast<std::uint32_t>(rank) % sdma.xgmi_engines;
}

bool EngineChoice::allows(std::uint32_t engine, NodeId from, NodeId to) const {
  if (uses_xgmi_engines(from, to)) return engine >= m_machine.sdma.engines;
  // On gfx90a, ROCr keeps the first engine for uploads.
  return m_machine.gpu.target != machine::Target::gfx90a || engine != upload_engine ||
         is_upload(from, to) || from == to;
}

}  // namespace copysim::model
