#pragma once

#include <map>
#include <optional>

#include "hsa_shim/runtime/blit_queue.h"
#include "model/amd/submit/sdma_writer.h"

namespace copysim::hsa {

/// The agents that a copy names. They, and not its pointers, decide which engine runs it.
struct CopyAgents {
  const Agent& destination;
  const Agent& source;

  [[nodiscard]] const Agent& copier() const { return source.is_gpu ? source : destination; }

  [[nodiscard]] bool is_within_gpu() const { return source.node == destination.node; }
  [[nodiscard]] bool is_peer() const {
    return source.is_gpu && destination.is_gpu && !is_within_gpu();
  }
};

/// One GPU's ways of copying, chosen among as ROCr does. Each is set up on first use.
class CopyEngines {
 public:
  CopyEngines(session::Session& session, Signals& signals, const Options& options, NodeId gpu)
      : m_session(session), m_signals(signals), m_options(options), m_gpu(gpu) {}

  void copy(const CopyAgents& ends, const LinearCopy& copy, const CopySignals& signals);
  void copy_on_engine(std::uint32_t engine, bool force_sdma, const CopyAgents& ends,
                      const LinearCopy& copy, const CopySignals& signals);
  void copy_rectangle(bool is_upload, std::span<const model::sdma::RectangleCopy> tiles,
                      const CopySignals& signals);
  /// A bit for each engine that suits the copy and has nothing to do.
  [[nodiscard]] std::uint32_t free_engines(const CopyAgents& ends) const;

  void copy_and_wait(const LinearCopy& copy);
  void fill_and_wait(Address destination, std::uint32_t value, std::uint64_t count);

 private:
  void submit(std::uint32_t engine, const LinearCopy& copy, const CopySignals& signals);
  /// `add_payload` adds the packets that move the bytes.
  void submit_to_sdma(std::uint32_t engine, const CopySignals& signals, auto add_payload);
  void copy_by_sdma(std::uint32_t engine, const LinearCopy& copy, const CopySignals& signals);
  void copy_as_gang(std::span<const model::EngineChoice::Share> shares, const LinearCopy& copy,
                    const CopySignals& signals);
  Address follower_signal();
  model::SdmaWriter& sdma(std::uint32_t engine);
  BlitQueue& blit(std::optional<BlitQueue>& queue);

  session::Session& m_session;
  Signals& m_signals;
  const Options& m_options;
  NodeId m_gpu;
  model::EngineChoice m_choice{m_session.platform().machine, m_session.platform().topology};
  std::deque<OwnedMemory> m_rings;
  std::map<std::uint32_t, model::SdmaWriter> m_sdma;
  std::deque<SharedSignal> m_follower_signals;  ///< In the order of their last use.
  std::optional<BlitQueue> m_upload_blit;
  std::optional<BlitQueue> m_utility_blit;
  std::uint32_t m_replaced_by_blit = 0;  ///< A bit for each engine.
};

}  // namespace copysim::hsa
