#pragma once

#include <hsa/hsa_ext_amd.h>

namespace copysim::hsa {

/// Carries a status from wherever a call fails to its entry point.
struct StatusError {
  hsa_status_t status;
};

inline void require(bool condition, hsa_status_t otherwise = HSA_STATUS_ERROR_INVALID_ARGUMENT) {
  if (!condition) throw StatusError{otherwise};
}

inline constexpr auto invalid_pool =
    static_cast<hsa_status_t>(HSA_STATUS_ERROR_INVALID_MEMORY_POOL);

}  // namespace copysim::hsa
