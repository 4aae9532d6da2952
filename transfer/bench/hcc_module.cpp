// HCC's libraries start HSA and allocate as they load, so they stay in a module of their own.

// Linters read this file even where the header is absent.
#if __has_include(<unpinned_copy_engine.h>)

#include "bench/copier.h"

// HCC's header uses std::mutex without including it.
#include <mutex>

#include <unpinned_copy_engine.h>

namespace copysim::bench {
namespace {

UnpinnedCopyEngine::CopyMode hcc_mode(CopyMode mode) {
  switch (mode) {
    case CopyMode::pin_in_place: return UnpinnedCopyEngine::UsePinInPlace;
    case CopyMode::staging: return UnpinnedCopyEngine::UseStaging;
    case CopyMode::direct: return UnpinnedCopyEngine::UseMemcpy;
    case CopyMode::choose_best: break;
  }
  return UnpinnedCopyEngine::ChooseBest;
}

class HccCopier : public Copier {
 public:
  HccCopier(hsa_agent_t gpu, hsa_agent_t cpu, bool large_bar, const EngineSettings& settings)
      : m_engine(gpu, cpu, settings.buffer_size, static_cast<int>(settings.buffers), large_bar,
                 static_cast<int>(settings.direct_below),
                 static_cast<int>(settings.pin_uploads_above),
                 static_cast<int>(settings.pin_downloads_above)) {}

  void upload(void* device, std::span<const std::byte> host, CopyMode mode) override {
    m_engine.CopyHostToDevice(hcc_mode(mode), device, host.data(), host.size(), nullptr);
  }

  void download(std::span<std::byte> host, const void* device, CopyMode mode) override {
    m_engine.CopyDeviceToHost(hcc_mode(mode), host.data(), device, host.size(), nullptr);
  }

  void copy_peer(void* destination, hsa_agent_t destination_gpu, const void* source,
                 hsa_agent_t source_gpu, std::size_t size) override {
    m_engine.CopyPeerToPeer(destination, destination_gpu, source, source_gpu, size, nullptr);
  }

 private:
  UnpinnedCopyEngine m_engine;
};

}  // namespace

Copier* copysim_new_hcc_copier(hsa_agent_t gpu, hsa_agent_t cpu, bool large_bar,
                               const EngineSettings& settings) {
  return new HccCopier(gpu, cpu, large_bar, settings);
}

}  // namespace copysim::bench

#endif
