#pragma once

#include <span>
#include <string>
#include <string_view>

#include "hsa_shim/compile_cache/comgr.h"

namespace copysim::compile_cache {

/// 32 hexadecimal digits.
std::string digest_of(std::string_view bytes);

/// Whether OpenCL source compiles to the same result anywhere: it reads no file and no clock.
bool is_self_contained(const Settings& settings, std::span<const Data> inputs);

/// A digest of all that decides an action's result, the compiler's own files included.
std::string action_key(amd_comgr_action_kind_t kind, const Settings& settings,
                       std::span<const Data> inputs);

}  // namespace copysim::compile_cache
