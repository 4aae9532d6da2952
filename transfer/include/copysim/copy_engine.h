#pragma once

#include <copysim/copy_settings.h>
#include <hsa/hsa.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>

namespace copysim::transfer {

/// An HSA call failed. The message says which, and why.
class HsaError : public std::runtime_error {
 public:
  HsaError(std::string_view action, hsa_status_t status);
  [[nodiscard]] hsa_status_t status() const noexcept { return m_status; }

 private:
  hsa_status_t m_status;
};

struct CopyOptions {
  CopyMode mode = CopyMode::choose_best;
  /// No memory is touched until this signal is 0. Other threads' copies go on meanwhile.
  std::optional<hsa_signal_t> wait_for = std::nullopt;
};

/// Copies between pageable host memory and one GPU, and between GPUs through the host.
///
/// A copy is complete when its call returns, and one of no bytes returns at once. Any thread may
/// call any engine at any time. Misuse throws std::invalid_argument, and a failed HSA call throws
/// HsaError. After either, nothing is in flight or left pinned and the engine can be used again,
/// but the destination may be partly written.
///
/// HSA must stay initialised while an engine lives. One that was moved from can only be destroyed
/// or assigned to.
class CopyEngine {
 public:
  /// The staging buffers come from `cpu`'s memory, so name the CPU nearest to `gpu`.
  CopyEngine(hsa_agent_t gpu, hsa_agent_t cpu, const EngineSettings& settings = {});
  ~CopyEngine();
  CopyEngine(CopyEngine&&) noexcept;
  CopyEngine& operator=(CopyEngine&&) noexcept;

  /// These return the mode that moved the bytes, or the one asked for if there were none.
  /// `direct` needs a large BAR, and `pin_in_place` a range that the program has not pinned.
  CopyMode upload(void* device, std::span<const std::byte> host, const CopyOptions& options = {});
  CopyMode download(std::span<std::byte> host, const void* device, const CopyOptions& options = {});

  /// Goes through the staging buffers, so any two GPUs will do. The ranges must not overlap.
  void copy_peer(void* destination, hsa_agent_t destination_gpu, const void* source,
                 hsa_agent_t source_gpu, std::size_t size,
                 std::optional<hsa_signal_t> wait_for = std::nullopt);

  /// Whether the CPU can reach this GPU's memory.
  [[nodiscard]] bool has_large_bar() const noexcept;
  [[nodiscard]] const EngineSettings& settings() const noexcept;

 private:
  struct State;
  std::unique_ptr<State> m_state;
};

}  // namespace copysim::transfer
