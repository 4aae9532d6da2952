#pragma once

#include "bench/options.h"
#include "engine/hsa_objects.h"

namespace copysim::bench {

struct Pool {
  hsa_amd_memory_pool_t handle;
  std::size_t size;
  bool fine_grained;
  bool kernarg;
  bool accessible_by_all;
};

struct Device {
  DeviceIndex index;
  hsa_agent_t agent;
  bool is_gpu;
  std::uint32_t node;
  std::string name;
  std::string product;
  std::string pci_address;  ///< Empty for a CPU.
  std::vector<Pool> pools;
};

/// Whether two devices can reach each other's memory. Numbered as in ROCmValidationSuite.
enum class PeerStatus { none, one_way, both_ways };

constexpr auto names_of(PeerStatus) { return std::array{"none", "one_way", "both_ways"}; }

struct Hop {
  LinkType type;
  std::uint32_t distance;
};

struct Link {
  PeerStatus peers;
  std::vector<Hop> hops;  ///< Empty within a device, and where there is no route.

  [[nodiscard]] std::uint32_t numa_distance() const;
  /// Each type on the route once, joined by '+'.
  [[nodiscard]] std::string type_name() const;
};

/// The CPUs and GPUs that HSA reports, and what joins them.
class Topology {
 public:
  Topology();

  [[nodiscard]] const std::vector<Device>& devices() const { return m_devices; }
  /// Throws std::invalid_argument if there is no such device.
  [[nodiscard]] const Device& device(DeviceIndex index) const;
  [[nodiscard]] const Link& link(DeviceIndex from, DeviceIndex to) const {
    return m_links[from * m_devices.size() + to];
  }

  /// Whether a GPU's engines can copy from one's memory to the other's.
  [[nodiscard]] bool can_copy(const Device& from, const Device& to) const;
  /// The GPU of that number, or the first. Throws std::invalid_argument if there is none.
  [[nodiscard]] const Device& gpu(std::optional<DeviceIndex> index) const;
  /// The GPU after `gpu`, going round. Null if there is only one.
  [[nodiscard]] const Device* next_gpu(const Device& gpu) const;
  [[nodiscard]] const Device& nearest_cpu(const Device& gpu) const;
  [[nodiscard]] bool has_large_bar(const Device& gpu) const;

 private:
  std::vector<Device> m_devices;
  std::vector<Link> m_links;
};

}  // namespace copysim::bench
