#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "vc4_shim/device/kernel_run.h"

namespace copysim::opencl {

/// A change to a kernel, and what VC4C's code would then do instead.
struct Remedy {
  checker::Rule rule{};
  std::set<const Site*> sites;  ///< Those that it changes.
  std::string waste;
  std::string change;  ///< Goes before "would save".
  std::function<void(std::vector<Script>&)> rewrite;
};

/// Each adds the changes that a finished launch allows, whether or not they gain.
void add_tile_remedies(const KernelRun& run, std::vector<Remedy>& remedies);
void add_group_remedies(const KernelRun& run, std::vector<Remedy>& remedies);
void add_store_remedies(const KernelRun& run, std::vector<Remedy>& remedies);

}  // namespace copysim::opencl
