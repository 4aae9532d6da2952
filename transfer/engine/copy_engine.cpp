#include <copysim/copy_engine.h>

#include <atomic>
#include <cstring>
#include <string>

#include "engine/pinning.h"
#include "engine/staging_ring.h"

namespace copysim::transfer {
namespace {

std::string describe(std::string_view action, hsa_status_t status) {
  const char* text = nullptr;
  const bool known = hsa_status_string(status, &text) == HSA_STATUS_SUCCESS && text != nullptr;
  return "cannot " + std::string{action} + ": " +
         (known ? std::string{text} : "HSA status " + std::to_string(status));
}

void require(bool condition, const char* complaint) {
  if (!condition) throw std::invalid_argument(complaint);
}

void require_between_1_and(std::size_t most, std::size_t value, const std::string& name) {
  if (value >= 1 && value <= most) return;
  throw std::invalid_argument(name + " must be from 1 to " + std::to_string(most) + ", not " +
                              std::to_string(value));
}

void require_addresses(const void* destination, const void* source) {
  require(destination != nullptr, "the copy's destination is null");
  require(source != nullptr, "the copy's source is null");
}

void await_zero(std::optional<hsa_signal_t> signal) {
  while (signal && hsa_signal_wait_scacquire(*signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                             HSA_WAIT_STATE_BLOCKED) != 0) {
  }
}

void copy_through_bar(void* destination, const void* source, std::size_t size) {
  std::memcpy(destination, source, size);
  // The BAR is write-combined, and a weaker fence emits no instruction on x86.
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

}  // namespace

HsaError::HsaError(std::string_view action, hsa_status_t status)
    : std::runtime_error(describe(action, status)), m_status(status) {}

struct CopyEngine::State {
  State(hsa_agent_t gpu_agent, hsa_agent_t cpu_agent, const EngineSettings& chosen)
      : gpu(gpu_agent),
        cpu(cpu_agent),
        settings(chosen),
        large_bar(may_access(cpu, main_pool(gpu))),
        ring(cpu, settings) {}

  /// Refuses before it waits, so that a bad call cannot hang.
  void begin(const void* destination, const void* source, const CopyOptions& options) const {
    require_addresses(destination, source);
    require(options.mode >= CopyMode::choose_best && options.mode <= CopyMode::direct,
            "unknown copy mode");
    require(options.mode != CopyMode::direct || large_bar,
            "direct mode needs a large BAR, and this GPU's is small");
    await_zero(options.wait_for);
  }

  /// Returns false if the copy is to be staged. `copy_at` takes the GPU's address for `host`.
  template <class CopyAt>
  bool pin_and_copy(std::span<const std::byte> host, CopyMode mode, std::size_t threshold,
                    CopyAt copy_at) {
    const bool forced = mode == CopyMode::pin_in_place;
    if (!forced && (mode != CopyMode::choose_best || host.size() <= threshold)) return false;

    const PageClaim claim(host);
    if (is_partly_pinned(host)) {
      require(!forced, "cannot pin in place: some of the host range is already pinned");
      return false;
    }
    std::optional<Pin> pin;
    try {
      pin.emplace(host, gpu);
    } catch (const HsaError&) {
      // Read-only memory, for one, cannot be pinned but can be staged.
      if (forced) throw;
      return false;
    }
    pinned_copy.run(copy_at(pin->agent_address()));
    return true;
  }

  const hsa_agent_t gpu;
  const hsa_agent_t cpu;
  const EngineSettings settings;
  const bool large_bar;

  std::mutex mutex;  ///< Guards what follows.
  StagingRing ring;
  Dma pinned_copy;
};

CopyEngine::CopyEngine(hsa_agent_t gpu, hsa_agent_t cpu, const EngineSettings& settings) {
  require_between_1_and(EngineSettings::most_buffers, settings.buffers, "the number of buffers");
  require_between_1_and(EngineSettings::largest_buffer, settings.buffer_size, "the buffer size");
  require(type_of(gpu) == HSA_DEVICE_TYPE_GPU, "the first agent is not a GPU");
  require(type_of(cpu) == HSA_DEVICE_TYPE_CPU, "the second agent is not a CPU");
  m_state = std::make_unique<State>(gpu, cpu, settings);
}

CopyEngine::~CopyEngine() = default;
CopyEngine::CopyEngine(CopyEngine&&) noexcept = default;
CopyEngine& CopyEngine::operator=(CopyEngine&&) noexcept = default;

bool CopyEngine::has_large_bar() const noexcept { return m_state->large_bar; }
const EngineSettings& CopyEngine::settings() const noexcept { return m_state->settings; }

CopyMode CopyEngine::upload(void* device, std::span<const std::byte> host,
                            const CopyOptions& options) {
  if (host.empty()) return options.mode;
  State& state = *m_state;
  state.begin(device, host.data(), options);

  const bool suits_bar = state.large_bar && host.size() < state.settings.direct_below;
  if (options.mode == CopyMode::direct || (options.mode == CopyMode::choose_best && suits_bar)) {
    copy_through_bar(device, host.data(), host.size());
    return CopyMode::direct;
  }

  const std::lock_guard lock(state.mutex);
  const auto from = [&](void* pinned) {
    return DmaCopy{device, state.gpu, pinned, state.cpu, host.size()};
  };
  if (state.pin_and_copy(host, options.mode, state.settings.pin_uploads_above, from)) {
    return CopyMode::pin_in_place;
  }
  state.ring.upload(static_cast<std::byte*>(device), state.gpu, host);
  return CopyMode::staging;
}

CopyMode CopyEngine::download(std::span<std::byte> host, const void* device,
                              const CopyOptions& options) {
  if (host.empty()) return options.mode;
  State& state = *m_state;
  state.begin(host.data(), device, options);

  if (options.mode == CopyMode::direct) {
    copy_through_bar(host.data(), device, host.size());
    return CopyMode::direct;
  }

  const std::lock_guard lock(state.mutex);
  const auto to = [&](void* pinned) {
    return DmaCopy{pinned, state.cpu, device, state.gpu, host.size()};
  };
  if (state.pin_and_copy(host, options.mode, state.settings.pin_downloads_above, to)) {
    return CopyMode::pin_in_place;
  }
  state.ring.download(host, static_cast<const std::byte*>(device), state.gpu);
  return CopyMode::staging;
}

void CopyEngine::copy_peer(void* destination, hsa_agent_t destination_gpu, const void* source,
                           hsa_agent_t source_gpu, std::size_t size,
                           std::optional<hsa_signal_t> wait_for) {
  if (size == 0) return;
  require_addresses(destination, source);
  await_zero(wait_for);
  const std::lock_guard lock(m_state->mutex);
  m_state->ring.relay({destination, destination_gpu, source, source_gpu, size});
}

}  // namespace copysim::transfer
