#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "model/vc4/qpus.h"
#include "vc4_shim/device/kernel_memory.h"

namespace copysim::opencl {

using Extent = std::array<std::uint32_t, 3>;

struct Range {
  std::uint32_t dimensions = 1;
  Extent offset{0, 0, 0};
  Extent group_count{1, 1, 1};
  Extent group_size{1, 1, 1};

  [[nodiscard]] std::uint32_t items_in_group() const {
    return group_size[0] * group_size[1] * group_size[2];
  }
  [[nodiscard]] std::uint64_t groups() const {
    return std::uint64_t{group_count[0]} * group_count[1] * group_count[2];
  }
};

/// What became of one async copy in the source, over all work-items.
struct AsyncCopy {
  const Site* site = nullptr;
  Bytes requested;  ///< Once for each group.
  Bytes copied;
  std::uint64_t group_calls = 0;
  std::uint64_t copying_calls = 0;  ///< Those in which a work-item moved anything.
  std::uint64_t dmas = 0;
  Bytes moved;
};

class KernelRun;

/// The work-item that a QPU is running.
struct WorkItem : ItemState {
  KernelRun* run = nullptr;
  model::vc4::Qpu* qpu = nullptr;
  model::vc4::Clocks started = 0;
  const Site* waits_at = nullptr;  ///< A barrier.
  const Site* locked_at = nullptr;
  /// Counts what it does within an async copy. Its site is null outside one.
  AsyncCopy async;
  std::uint32_t async_depth = 0;

  /// "kernel 'k', work-item (1, 0, 0), line 7".
  [[nodiscard]] std::string describe(const Site* site) const;
  /// Waits for the rest of the group. A null site is the end of the kernel.
  void meet(const Site* site);
};

/// One launch as VC4CL makes it: a work-item on each QPU, and each QPU looping over the groups.
class KernelRun {
 public:
  KernelRun(const KernelCode& code, std::vector<Argument> arguments, const Range& range,
            const machine::Machine& machine);
  KernelRun(const KernelRun&) = delete;
  KernelRun& operator=(const KernelRun&) = delete;

  model::vc4::Job job();
  /// Says which copies waste what. The text depends only on the source and the launch's shape.
  [[nodiscard]] std::vector<std::string> advice() const;
  [[nodiscard]] std::string describe_hang() const;
  void add(const AsyncCopy& call);

  const KernelCode& code;
  const Range range;
  const model::vc4::Clocks timeout;
  KernelMemory memory;
  std::vector<WorkItem> items;
  Bytes useful;
  std::string printed;

 private:
  void run_groups(model::vc4::Qpu& qpu);

  std::vector<AsyncCopy> m_copies;
};

}  // namespace copysim::opencl
