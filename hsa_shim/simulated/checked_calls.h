#pragma once

#include "hsa_shim/api/table.h"

namespace copysim::hsa {

/// Returns `calls` with wrappers that tell the checker of them, and inject faults. Call it once.
Table with_checking(const Table& calls);

}  // namespace copysim::hsa
