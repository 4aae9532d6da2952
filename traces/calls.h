#pragma once

#include "traces/records.h"

/// What a recorded call does, by its name.
namespace copysim::traces {

inline bool locks(const Call& call) {
  return !call.error && call.name.starts_with("hsa_amd_memory_lock");
}

inline bool unlocks(const Call& call) {
  return !call.error && call.name == "hsa_amd_memory_unlock";
}

inline bool copies_asynchronously(const Call& call) {
  return !call.error && call.name.starts_with("hsa_amd_memory_async_copy");
}

/// Whether the call returns only when what it submitted is done.
inline bool blocks(const Call& call) {
  return call.name == "hsa_memory_copy" || call.name == "hsa_amd_memory_fill";
}

}  // namespace copysim::traces
