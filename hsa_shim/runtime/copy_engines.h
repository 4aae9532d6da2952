#pragma once

#include <map>
#include <optional>

#include "hsa_shim/runtime/blit_queue.h"
#include "hsa_shim/runtime/sdma_queue.h"

namespace copysim::hsa {

/// The agents that a copy names. They, and not its pointers, decide which engine runs it.
struct Ends {
  const Agent& destination;
  const Agent& source;

  [[nodiscard]] const Agent& copier() const { return source.is_gpu ? source : destination; }
  [[nodiscard]] bool is_upload() const { return !source.is_gpu && destination.is_gpu; }
  [[nodiscard]] bool is_within_gpu() const { return source.node == destination.node; }
  [[nodiscard]] bool is_peer() const {
    return source.is_gpu && destination.is_gpu && !is_within_gpu();
  }
};

/// One GPU's ways of copying, chosen among as ROCr does. Each is set up on first use.
class CopyEngines {
 public:
  CopyEngines(preload::Session& session, Signals& signals, const Options& options, NodeId gpu)
      : m_session(session), m_signals(signals), m_options(options), m_gpu(gpu) {}

  void copy(const Ends& ends, const LinearCopy& copy, const Ordering& ordering);
  void copy_on_engine(std::uint32_t engine, bool force_sdma, const Ends& ends,
                      const LinearCopy& copy, const Ordering& ordering);
  void copy_rectangle(bool is_upload, std::span<const model::sdma::RectangleCopy> tiles,
                      const Ordering& ordering);
  /// A bit for each engine that suits the copy and has nothing to do.
  [[nodiscard]] std::uint32_t free_engines(const Ends& ends) const;

  void copy_and_wait(const LinearCopy& copy);
  void fill_and_wait(Address destination, std::uint32_t value, std::uint64_t count);

 private:
  void submit(std::uint32_t engine, const LinearCopy& copy, const Ordering& ordering);
  [[nodiscard]] bool uses_xgmi_engines(const Ends& ends) const;
  [[nodiscard]] bool suits(std::uint32_t engine, const Ends& ends) const;
  std::uint32_t xgmi_engine_for(NodeId peer);
  SdmaQueue& sdma(std::uint32_t engine);
  BlitQueue& blit(std::optional<BlitQueue>& queue);

  preload::Session& m_session;
  Signals& m_signals;
  const Options& m_options;
  NodeId m_gpu;
  std::map<std::uint32_t, SdmaQueue> m_sdma;
  std::optional<BlitQueue> m_upload_blit;
  std::optional<BlitQueue> m_utility_blit;
  std::uint32_t m_replaced_by_blit = 0;  ///< A bit for each engine.
  std::vector<NodeId> m_xgmi_peers;
};

}  // namespace copysim::hsa
