#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "tests/hsa/hsa_machine.h"

namespace copysim::testing {
namespace {

using namespace std::chrono_literals;

constexpr std::uint16_t barrier_bit = 1 << HSA_PACKET_HEADER_BARRIER;

bool stays_pending(const Signal& signal) {
  std::this_thread::sleep_for(100us);
  return signal.value() > 0;
}

struct FlagArguments {
  std::uint8_t* flag;
  std::uint8_t* out;
};

TEST(Queue, EveryItemOfARaggedGridRunsOnceWithItsOwnIds) {
  struct Arguments {
    void* out;
    std::uint32_t width, height, group_x, group_y, group_z;
  };
  constexpr hsa_dim3_t grid{23, 11, 7};
  const Buffer out(cpu(), sizeof(std::uint32_t) * (grid.x * grid.y * grid.z + 1));
  const Signal done;
  Queue queue;
  auto packet = queue.dispatch("coordinates", Arguments{out.at(), grid.x, grid.y, 10, 4, 3});
  packet.workgroup_size_x = 10;
  packet.workgroup_size_y = 4;
  packet.workgroup_size_z = 3;
  packet.grid_size_x = grid.x;
  packet.grid_size_y = grid.y;
  packet.grid_size_z = grid.z;
  packet.completion_signal = done;
  queue.submit(packet);
  done.wait();

  const auto* item = reinterpret_cast<const std::uint32_t*>(out.at());
  for (std::uint32_t z = 0; z < grid.z; ++z) {
    for (std::uint32_t y = 0; y < grid.y; ++y) {
      for (std::uint32_t x = 0; x < grid.x; ++x) ASSERT_EQ(*item++, x | y << 8 | z << 16);
    }
  }
  EXPECT_EQ(*item, 0);

  hsa_amd_profiling_dispatch_time_t times{};
  check(hsa_amd_profiling_get_dispatch_time(gpu().agent, done, &times));
  EXPECT_LT(times.start, times.end);
}

TEST(Queue, BarrierAndWaitsForAll) {
  const Signal first;
  const Signal second;
  const Signal done;
  Queue queue;
  queue.submit(hsa_barrier_and_packet_t{.header = HSA_PACKET_TYPE_BARRIER_AND,
                                        .dep_signal = {first, {}, second},
                                        .completion_signal = done});
  first.set(0);
  EXPECT_TRUE(stays_pending(done));
  second.set(0);
  EXPECT_FALSE(stays_pending(done));
}

TEST(Queue, BarrierOrWaitsForOne) {
  const Signal first;
  const Signal second;
  const Signal done;
  Queue queue;
  queue.submit(hsa_barrier_or_packet_t{.header = HSA_PACKET_TYPE_BARRIER_OR,
                                       .dep_signal = {first, {}, second},
                                       .completion_signal = done});
  EXPECT_TRUE(stays_pending(done));
  second.set(0);
  EXPECT_FALSE(stays_pending(done));
}

TEST(Queue, BarrierValueComparesUnderItsMask) {
  const Signal watched(0x105);
  const Signal done;
  Queue queue;
  queue.submit(hsa_amd_barrier_value_packet_t{
      .header = {HSA_PACKET_TYPE_VENDOR_SPECIFIC, HSA_AMD_PACKET_TYPE_BARRIER_VALUE},
      .signal = watched,
      .value = 7,
      .mask = 0xFF,
      .cond = HSA_SIGNAL_CONDITION_GTE,
      .completion_signal = done});
  EXPECT_TRUE(stays_pending(done));
  watched.set(7);
  EXPECT_FALSE(stays_pending(done));
}

TEST(Queue, OnlyTheBarrierBitWaitsForARunningKernel) {
  const Buffer words(cpu(), 8);
  const Signal overtaking;
  const Signal ordered;
  Queue queue;
  queue.submit(queue.dispatch("await_flag", FlagArguments{words.at(0), words.at(4)}));
  queue.submit(hsa_barrier_and_packet_t{.header = HSA_PACKET_TYPE_BARRIER_AND,
                                        .completion_signal = overtaking});
  queue.submit(hsa_barrier_and_packet_t{.header = HSA_PACKET_TYPE_BARRIER_AND | barrier_bit,
                                        .completion_signal = ordered});
  EXPECT_FALSE(stays_pending(overtaking));
  EXPECT_TRUE(stays_pending(ordered));
  *words.at(0) = 41;
  ordered.wait();
  EXPECT_EQ(*words.at(4), 42);
}

TEST(Queue, AFullQueueDrains) {
  const Signal done(500);
  Queue queue;
  for (int count = 0; count < 500; ++count) {
    queue.submit(
        hsa_barrier_and_packet_t{.header = HSA_PACKET_TYPE_BARRIER_AND, .completion_signal = done});
  }
  done.wait();
  EXPECT_EQ(hsa_queue_load_read_index_scacquire(queue.handle()), 500);
}

TEST(Queue, BadSizesGetRocrsStatuses) {
  const auto create = [](std::uint32_t size) {
    hsa_queue_t* queue = nullptr;
    return hsa_queue_create(gpu().agent, size, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, 0, 0,
                            &queue);
  };
  EXPECT_EQ(create(0), HSA_STATUS_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(create(100), HSA_STATUS_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(create(1 << 20), HSA_STATUS_ERROR_OUT_OF_RESOURCES);
}

TEST(Queue, TheLoaderRefusesWhatCannotRun) {
  const Queue queue;
  hsa_executable_symbol_t symbol{};
  EXPECT_EQ(hsa_executable_get_symbol_by_name(queue.executable(), "absent", &gpu().agent, &symbol),
            HSA_STATUS_ERROR_INVALID_SYMBOL_NAME);
  EXPECT_EQ(load_kernels(queue.executable(), "gfx906"), HSA_STATUS_ERROR_FROZEN_EXECUTABLE);

  hsa_executable_t fresh{};
  check(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT,
                                  nullptr, &fresh));
  const Data junk = pattern(4 * kib, 1);
  hsa_code_object_reader_t reader{};
  check(hsa_code_object_reader_create_from_memory(junk.data(), junk.size(), &reader));
  EXPECT_EQ(hsa_executable_load_agent_code_object(fresh, gpu().agent, reader, nullptr, nullptr),
            HSA_STATUS_ERROR_INVALID_CODE_OBJECT);
  // Exactly one of the two is for this GPU.
  const auto [lower, higher] =
      std::minmax({load_kernels(fresh, "gfx906"), load_kernels(fresh, "gfx90a")});
  EXPECT_EQ(lower, HSA_STATUS_SUCCESS);
  EXPECT_EQ(higher, HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
}

}  // namespace
}  // namespace copysim::testing
