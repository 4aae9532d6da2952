#pragma once

#include <copysim/copy_engine.h>

#include "bench/options.h"

namespace copysim::bench {

/// What the bench asks of a copy engine, ours or HCC's.
class Copier {
 public:
  virtual ~Copier() = default;
  virtual void upload(void* device, std::span<const std::byte> host, CopyMode mode) = 0;
  virtual void download(std::span<std::byte> host, const void* device, CopyMode mode) = 0;
  virtual void copy_peer(void* destination, hsa_agent_t destination_gpu, const void* source,
                         hsa_agent_t source_gpu, std::size_t size) = 0;
};

/// The one entry point of the HCC module. The caller owns the result.
extern "C" Copier* copysim_new_hcc_copier(hsa_agent_t gpu, hsa_agent_t cpu, bool large_bar,
                                          const EngineSettings& settings);

}  // namespace copysim::bench
