#include "bench/topology.h"

#include <fmt/core.h>

#include <cstring>

namespace copysim::bench {
namespace {

using namespace transfer;

std::string text_info(hsa_agent_t agent, std::uint32_t attribute) {
  const auto text = agent_info<std::array<char, 64>>(agent, attribute);
  return {text.data(), strnlen(text.data(), text.size())};
}

Device describe(hsa_agent_t agent, DeviceIndex index) {
  Device device{.index = index,
                .agent = agent,
                .is_gpu = type_of(agent) == HSA_DEVICE_TYPE_GPU,
                .node = agent_info<std::uint32_t>(agent, HSA_AGENT_INFO_NODE),
                .name = text_info(agent, HSA_AGENT_INFO_NAME),
                .product = text_info(agent, HSA_AMD_AGENT_INFO_PRODUCT_NAME)};
  if (device.is_gpu) {
    const auto id = agent_info<std::uint32_t>(agent, HSA_AMD_AGENT_INFO_BDFID);
    device.pci_address = fmt::format("{:02x}:{:02x}.{}", id >> 8 & 0xff, id >> 3 & 0x1f, id & 7);
  }
  for (const hsa_amd_memory_pool_t pool : pools_of(agent)) {
    device.pools.push_back({pool, pool_info<std::size_t>(pool, HSA_AMD_MEMORY_POOL_INFO_SIZE),
                            has_flag(pool, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED),
                            has_flag(pool, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT),
                            pool_info<bool>(pool, HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL)});
  }
  return device;
}

bool reaches(const Device& from, const Device& to) {
  return std::ranges::any_of(to.pools,
                             [&](const Pool& pool) { return may_access(from.agent, pool.handle); });
}

PeerStatus peer_status(const Device& a, const Device& b) {
  const bool there = reaches(a, b);
  const bool back = reaches(b, a);
  if (there && back) return PeerStatus::both_ways;
  // Either of two GPUs may be given the copy, so one way is of no use to them.
  return (there || back) && !(a.is_gpu && b.is_gpu) ? PeerStatus::one_way : PeerStatus::none;
}

std::vector<Hop> route(const Device& from, const Device& to) {
  if (to.pools.empty()) return {};
  const auto query = [&](hsa_amd_agent_memory_pool_info_t attribute, void* value) {
    check(hsa_amd_agent_memory_pool_get_info(from.agent, to.pools.front().handle, attribute, value),
          "query a link");
  };
  std::uint32_t count = 0;
  query(HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS, &count);
  std::vector<hsa_amd_memory_pool_link_info_t> links(count);
  if (count != 0) query(HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO, links.data());

  std::vector<Hop> hops;
  hops.reserve(count);
  for (const hsa_amd_memory_pool_link_info_t& link : links) {
    hops.push_back(
        {std::min(static_cast<LinkType>(link.link_type), LinkType::unknown), link.numa_distance});
  }
  return hops;
}

}  // namespace

std::uint32_t Link::numa_distance() const {
  std::uint32_t sum = 0;
  for (const Hop& hop : hops) sum += hop.distance;
  return sum;
}

std::string Link::type_name() const {
  std::string names;
  for (const Hop& hop : hops) {
    const std::string name = name_of(hop.type);
    if (names.find(name) == std::string::npos) names += (names.empty() ? "" : "+") + name;
  }
  return names;
}

Topology::Topology() {
  for (const hsa_agent_t agent : all_agents()) {
    const hsa_device_type_t type = type_of(agent);
    if (type == HSA_DEVICE_TYPE_CPU || type == HSA_DEVICE_TYPE_GPU) {
      m_devices.push_back(describe(agent, m_devices.size()));
    }
  }
  for (const Device& from : m_devices) {
    for (const Device& to : m_devices) {
      Link link{peer_status(from, to), route(from, to)};
      // Behind a small BAR, only the GPU's side reports the link.
      if (link.hops.empty() && link.peers == PeerStatus::one_way) link.hops = route(to, from);
      m_links.push_back(std::move(link));
    }
  }
}

const Device& Topology::device(DeviceIndex index) const {
  if (index < m_devices.size()) return m_devices[index];
  throw std::invalid_argument(
      fmt::format("there is no device {}: the devices are 0 to {}", index, m_devices.size() - 1));
}

bool Topology::can_copy(const Device& from, const Device& to) const {
  return (from.is_gpu || to.is_gpu) && !from.pools.empty() && !to.pools.empty() &&
         link(from.index, to.index).peers != PeerStatus::none;
}

const Device& Topology::gpu(std::optional<DeviceIndex> index) const {
  if (index) {
    if (device(*index).is_gpu) return device(*index);
    throw std::invalid_argument(fmt::format("device {} is not a GPU", *index));
  }
  const auto first = std::ranges::find_if(m_devices, &Device::is_gpu);
  if (first == m_devices.end()) throw std::invalid_argument("HSA finds no GPU");
  return *first;
}

const Device* Topology::next_gpu(const Device& gpu) const {
  for (std::size_t step = 1; step < m_devices.size(); ++step) {
    const Device& other = m_devices[(gpu.index + step) % m_devices.size()];
    if (other.is_gpu) return &other;
  }
  return nullptr;
}

const Device& Topology::nearest_cpu(const Device& gpu) const {
  const auto remoteness = [&](const Device& other) {
    return std::pair{other.is_gpu || !can_copy(gpu, other),
                     link(gpu.index, other.index).numa_distance()};
  };
  const Device& nearest = *std::ranges::min_element(m_devices, {}, remoteness);
  if (!remoteness(nearest).first) return nearest;
  throw std::invalid_argument(fmt::format("device {} reaches no host memory", gpu.index));
}

bool Topology::has_large_bar(const Device& gpu) const {
  return may_access(nearest_cpu(gpu).agent, main_pool(gpu.agent));
}

}  // namespace copysim::bench
