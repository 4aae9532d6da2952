#pragma once

#include <filesystem>

#include "model/context.h"

namespace copysim::driver {

inline constexpr std::string_view kfd_topology = "/sys/devices/virtual/kfd/kfd/topology";
inline constexpr std::string_view numa_nodes = "/sys/devices/system/node";
inline constexpr std::string_view cpu_information = "/proc/cpuinfo";

/// Describes the machine as those three do, but below `root`.
void write_topology_files(const std::filesystem::path& root, const model::Context& context);

}  // namespace copysim::driver
