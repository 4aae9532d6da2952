#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/hsa/hsa_machine.h"

namespace copysim::testing {
namespace {

constexpr hsa_status_t invalid = HSA_STATUS_ERROR_INVALID_ARGUMENT;

hsa_amd_pointer_info_t info_of(const void* pointer) {
  hsa_amd_pointer_info_t info{.size = sizeof info};
  check(hsa_amd_pointer_info(pointer, &info, nullptr, nullptr, nullptr));
  return info;
}

TEST(Memory, BadAllocationsGetRocrsStatuses) {
  void* pointer = nullptr;
  std::size_t capacity = 0;
  check(hsa_amd_memory_pool_get_info(gpu().pool, HSA_AMD_MEMORY_POOL_INFO_SIZE, &capacity));
  EXPECT_EQ(hsa_amd_memory_pool_allocate(gpu().pool, 0, 0, &pointer), invalid);
  EXPECT_EQ(hsa_amd_memory_pool_allocate(gpu().pool, 1, 0, nullptr), invalid);
  EXPECT_EQ(int{hsa_amd_memory_pool_allocate({}, 1, 0, &pointer)},
            HSA_STATUS_ERROR_INVALID_MEMORY_POOL);
  EXPECT_EQ(hsa_amd_memory_pool_allocate(gpu().pool, capacity + 4 * kib, 0, &pointer),
            HSA_STATUS_ERROR_INVALID_ALLOCATION);

  const Buffer most(gpu(), capacity / 4 * 3, Buffer::Grant::none);
  EXPECT_EQ(hsa_amd_memory_pool_allocate(gpu().pool, capacity / 2, 0, &pointer),
            HSA_STATUS_ERROR_OUT_OF_RESOURCES);
}

TEST(Memory, BadLocksGetRocrsStatuses) {
  Data data(kib);
  void* alias = nullptr;
  hsa_agent_t agent = gpu().agent;
  hsa_agent_t nobody{};
  EXPECT_EQ(hsa_amd_memory_lock(nullptr, 1, nullptr, 0, &alias), invalid);
  EXPECT_EQ(hsa_amd_memory_lock(data.data(), 0, nullptr, 0, &alias), invalid);
  EXPECT_EQ(hsa_amd_memory_lock(data.data(), 1, &agent, 0, &alias), invalid);
  EXPECT_EQ(hsa_amd_memory_lock(data.data(), 1, nullptr, 1, &alias), invalid);
  EXPECT_EQ(hsa_amd_memory_lock(data.data(), 1, &nobody, 1, &alias),
            HSA_STATUS_ERROR_INVALID_AGENT);
  EXPECT_EQ(int{hsa_amd_memory_lock_to_pool(data.data(), 1, &agent, 1, gpu().pool, 0, &alias)},
            HSA_STATUS_ERROR_INVALID_MEMORY_POOL);
}

TEST(Memory, LockedMemoryIsCopiedThroughItsOwnAddress) {
  Data data = pattern(10'000, 1);
  const Buffer device(gpu(), data.size() - 3);
  void* alias = nullptr;
  check(hsa_amd_memory_lock(&data[3], device.size(), nullptr, 0, &alias));
  EXPECT_NE(alias, &data[3]);

  const hsa_amd_pointer_info_t info = info_of(&data[500]);
  EXPECT_EQ(info.type, HSA_EXT_POINTER_TYPE_LOCKED);
  EXPECT_EQ(info.hostBaseAddress, &data[3]);
  EXPECT_EQ(info.agentBaseAddress, alias);

  const Signal done;
  check(hsa_amd_memory_async_copy(device.at(), gpu().agent, alias, cpu().agent, device.size(), 0,
                                  nullptr, done));
  done.wait();
  check(hsa_amd_memory_unlock(&data[3]));
  EXPECT_EQ(info_of(&data[500]).type, HSA_EXT_POINTER_TYPE_UNKNOWN);
  EXPECT_TRUE(device.read() == Data(data.begin() + 3, data.end()));
}

TEST(Memory, ALockTakenTwiceLastsUntilItsSecondUnlock) {
  Data data(64 * kib);
  void* alias = nullptr;
  HsaMachine::get();
  for (int count = 0; count < 2; ++count) {
    check(hsa_amd_memory_lock(data.data(), data.size(), nullptr, 0, &alias));
  }
  check(hsa_amd_memory_unlock(data.data()));
  EXPECT_EQ(info_of(data.data()).type, HSA_EXT_POINTER_TYPE_LOCKED);
  check(hsa_amd_memory_unlock(data.data()));
  EXPECT_EQ(info_of(data.data()).type, HSA_EXT_POINTER_TYPE_UNKNOWN);
}

TEST(Memory, PointerInfoNamesTheOwnerAndWhoHasAccess) {
  const Buffer buffer(gpu(1), 2 * mib, Buffer::Grant::none);
  const auto gpus_with_access = [&] {
    hsa_amd_pointer_info_t info{.size = sizeof info};
    std::uint32_t count = 0;
    hsa_agent_t* agents = nullptr;
    check(hsa_amd_pointer_info(buffer.at(), &info, std::malloc, &count, &agents));
    std::free(agents);
    return count;
  };
  const hsa_amd_pointer_info_t info = info_of(buffer.at(mib));
  EXPECT_EQ(info.type, HSA_EXT_POINTER_TYPE_HSA);
  EXPECT_EQ(info.agentBaseAddress, buffer.at());
  EXPECT_EQ(info.sizeInBytes, 2 * mib);
  EXPECT_EQ(info.agentOwner.handle, gpu(1).agent.handle);

  EXPECT_EQ(gpus_with_access(), 1);
  check(hsa_amd_agents_allow_access(1, &gpu(0).agent, nullptr, buffer.at()));
  EXPECT_EQ(gpus_with_access(), 2);
  check(hsa_amd_agents_allow_access(1, &gpu(1).agent, nullptr, buffer.at()));
  EXPECT_EQ(gpus_with_access(), 1) << "a new list replaces the last";
}

TEST(Memory, PointerInfoStopsAtTheSizeThatItIsGiven) {
  const Buffer buffer(gpu(), kib);
  hsa_amd_pointer_info_t info{.size = offsetof(hsa_amd_pointer_info_t, global_flags),
                              .global_flags = 77};
  check(hsa_amd_pointer_info(buffer.at(), &info, nullptr, nullptr, nullptr));
  EXPECT_EQ(info.agentOwner.handle, gpu().agent.handle);
  EXPECT_EQ(info.global_flags, 77);
}

TEST(Memory, FreeingRunsTheCallback) {
  bool called = false;
  {
    const Buffer buffer(cpu(), kib);
    const auto note = [](void* /*pointer*/, void* flag) { *static_cast<bool*>(flag) = true; };
    check(hsa_amd_register_deallocation_callback(buffer.at(), note, &called));
    EXPECT_FALSE(called);
  }
  EXPECT_TRUE(called);
}

TEST(Memory, LinksAreDescribedAsRocrDoes) {
  const auto link = [](const Node& from, const Node& to) {
    hsa_amd_memory_pool_link_info_t info{};
    check(hsa_amd_agent_memory_pool_get_info(from.agent, to.pool,
                                             HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO, &info));
    return info;
  };
  EXPECT_EQ(link(gpu(), cpu()).link_type, HSA_AMD_LINK_INFO_TYPE_PCIE);
  EXPECT_EQ(link(gpu(), cpu()).numa_distance, 20);
  EXPECT_EQ(link(gpu(0), gpu(1)).numa_distance, 40);
  EXPECT_EQ(link(gpu(0), gpu(0)).numa_distance, 0);
}

}  // namespace
}  // namespace copysim::testing
