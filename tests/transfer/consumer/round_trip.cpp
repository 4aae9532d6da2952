#include <copysim/copy_engine.h>
#include <hsa/hsa_ext_amd.h>

#include <vector>

int main() try {
  if (hsa_init() != HSA_STATUS_SUCCESS) return 1;
  std::vector<hsa_agent_t> agents;
  hsa_iterate_agents(
      [](hsa_agent_t agent, void* list) {
        static_cast<std::vector<hsa_agent_t>*>(list)->push_back(agent);
        return HSA_STATUS_SUCCESS;
      },
      &agents);
  constexpr std::size_t size = 100'000;
  void* device = nullptr;
  hsa_amd_agent_iterate_memory_pools(
      agents.back(),
      [](hsa_amd_memory_pool_t pool, void* result) {
        hsa_amd_memory_pool_allocate(pool, size, 0, static_cast<void**>(result));
        return HSA_STATUS_INFO_BREAK;
      },
      &device);

  copysim::transfer::CopyEngine engine(agents.back(), agents.front());
  const std::vector<std::byte> sent(size, std::byte{42});
  std::vector<std::byte> received(size);
  engine.upload(device, sent);
  engine.download(received, device);
  return received == sent ? 0 : 1;
} catch (const std::exception&) {
  return 1;
}
