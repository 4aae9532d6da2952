#pragma once

#include <copysim/copy_engine.h>
#include <hsa/hsa_ext_amd.h>

#include <algorithm>
#include <cstdint>
#include <vector>

/// HSA's queries as values, and its resources as owners.
namespace copysim::transfer {

inline void check(hsa_status_t status, std::string_view action) {
  if (status != HSA_STATUS_SUCCESS) throw HsaError(action, status);
}

template <class Value>
Value agent_info(hsa_agent_t agent, std::uint32_t attribute) {
  Value value{};
  check(hsa_agent_get_info(agent, static_cast<hsa_agent_info_t>(attribute), &value),
        "query an agent");
  return value;
}

template <class Value>
Value pool_info(hsa_amd_memory_pool_t pool, hsa_amd_memory_pool_info_t attribute) {
  Value value{};
  check(hsa_amd_memory_pool_get_info(pool, attribute, &value), "query a memory pool");
  return value;
}

template <class Handle>
hsa_status_t append_to_list(Handle handle, void* list) {
  static_cast<std::vector<Handle>*>(list)->push_back(handle);
  return HSA_STATUS_SUCCESS;
}

inline hsa_device_type_t type_of(hsa_agent_t agent) {
  return agent_info<hsa_device_type_t>(agent, HSA_AGENT_INFO_DEVICE);
}

inline std::vector<hsa_agent_t> all_agents() {
  std::vector<hsa_agent_t> agents;
  check(hsa_iterate_agents(append_to_list<hsa_agent_t>, &agents), "list the agents");
  return agents;
}

inline std::vector<hsa_agent_t> all_gpus() {
  std::vector<hsa_agent_t> gpus = all_agents();
  std::erase_if(gpus, [](hsa_agent_t agent) { return type_of(agent) != HSA_DEVICE_TYPE_GPU; });
  return gpus;
}

/// The global pools that a program may allocate from.
inline std::vector<hsa_amd_memory_pool_t> pools_of(hsa_agent_t agent) {
  std::vector<hsa_amd_memory_pool_t> pools;
  check(hsa_amd_agent_iterate_memory_pools(agent, append_to_list<hsa_amd_memory_pool_t>, &pools),
        "list the memory pools");
  std::erase_if(pools, [](hsa_amd_memory_pool_t pool) {
    return pool_info<hsa_amd_segment_t>(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT) !=
               HSA_AMD_SEGMENT_GLOBAL ||
           !pool_info<bool>(pool, HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED);
  });
  return pools;
}

inline bool has_flag(hsa_amd_memory_pool_t pool, hsa_amd_memory_pool_global_flag_t flag) {
  return (pool_info<std::uint32_t>(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS) & flag) != 0;
}

/// Where buffers usually live: a CPU's fine-grained memory, or a GPU's coarse-grained.
inline hsa_amd_memory_pool_t main_pool(hsa_agent_t agent) {
  const auto grain = type_of(agent) == HSA_DEVICE_TYPE_CPU
                         ? HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED
                         : HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
  const std::vector<hsa_amd_memory_pool_t> pools = pools_of(agent);
  if (pools.empty()) throw std::invalid_argument("the agent has no memory to allocate");
  const auto found = std::ranges::find_if(pools, [&](auto pool) { return has_flag(pool, grain); });
  return found == pools.end() ? pools.front() : *found;
}

inline bool may_access(hsa_agent_t agent, hsa_amd_memory_pool_t pool) {
  hsa_amd_memory_pool_access_t access{};
  check(hsa_amd_agent_memory_pool_get_info(agent, pool, HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS,
                                           &access),
        "query access to a memory pool");
  return access != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
}

struct FreeToPool {
  void operator()(std::byte* memory) const { hsa_amd_memory_pool_free(memory); }
};
using PoolMemory = std::unique_ptr<std::byte, FreeToPool>;

inline PoolMemory allocate(hsa_amd_memory_pool_t pool, std::size_t size,
                           std::span<const hsa_agent_t> users) {
  void* pointer = nullptr;
  check(hsa_amd_memory_pool_allocate(pool, size, 0, &pointer), "allocate memory");
  PoolMemory memory{static_cast<std::byte*>(pointer)};
  if (!users.empty()) {
    check(hsa_amd_agents_allow_access(users.size(), users.data(), nullptr, pointer),
          "grant access to memory");
  }
  return memory;
}

/// Pageable memory that one GPU can use, at `agent_address`, while this lives.
class Pin {
 public:
  Pin(std::span<const std::byte> host, hsa_agent_t gpu)
      : m_host(const_cast<std::byte*>(host.data())) {
    check(hsa_amd_memory_lock(m_host, host.size(), &gpu, 1, &m_agent_address), "pin host memory");
  }
  ~Pin() { hsa_amd_memory_unlock(m_host); }
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;

  [[nodiscard]] void* agent_address() const { return m_agent_address; }

 private:
  void* m_host;
  void* m_agent_address = nullptr;
};

class Signal {
 public:
  Signal() { check(hsa_signal_create(0, 0, nullptr, &m_handle), "create a signal"); }
  ~Signal() { hsa_signal_destroy(m_handle); }
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;

  [[nodiscard]] hsa_signal_t handle() const { return m_handle; }

 private:
  hsa_signal_t m_handle{};
};

}  // namespace copysim::transfer
