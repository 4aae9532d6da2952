#include <gmock/gmock.h>

#include <algorithm>

#include "model/device_error.h"
#include "model/machine/machine_file.h"
#include "model/platform.h"

// The packets are spelled out in words, as ROCr writes them.
namespace copysim::model {
namespace {

using ::testing::HasSubstr;
using Words = std::vector<std::uint32_t>;

constexpr NodeId gpu{1};

std::uint32_t low(Address address) { return static_cast<std::uint32_t>(address); }
std::uint32_t high(Address address) { return static_cast<std::uint32_t>(address >> 32); }

/// SystemC allows one platform a process, and CTest gives each test a process.
struct SdmaEngine : ::testing::Test {
  SdmaEngine() { platform.attach_sdma_ring(gpu, 0, {ring, 64_KiB, data + 4000}); }

  Address allocate(Bytes size) {
    Allocation* allocation = platform.memory.allocate(MemoryKind::pinned, machine::first_cpu, size);
    allocation->granted.set();
    return allocation->range.begin;
  }

  void submit(const Words& words) {
    std::ranges::copy(words, pointer_to<std::uint32_t>(ring + written));
    written += words.size() * sizeof(std::uint32_t);
    platform.ring_sdma_doorbell(gpu, 0, written, {});
  }

  /// Returns how many events it took.
  int settle() {
    int events = 0;
    for (; platform.clock.next_event() != never; ++events) platform.clock.run_next_event();
    return events;
  }

  [[nodiscard]] std::uint32_t& word(std::size_t index) const {
    return pointer_to<std::uint32_t>(data)[index];
  }

  events::EventStream stream;
  Platform& platform = *new Platform(machine::load_machine("mi50"), stream);
  Address ring = allocate(64_KiB);
  Address data = allocate(4_KiB);
  std::uint64_t written = 0;
};

TEST_F(SdmaEngine, FillsAndPublishesItsReadPointer) {
  submit({0, 0x8000000B, low(data + 4), high(data), 0xABCD, 8});
  EXPECT_EQ(word(1), 0);
  settle();
  EXPECT_EQ((Words{word(0), word(1), word(3), word(4)}), (Words{0, 0xABCD, 0xABCD, 0}));
  EXPECT_EQ(word(1000), 24);
}

TEST_F(SdmaEngine, APollHoldsBackAFenceAnAtomicAndATrap) {
  Words interrupts;
  platform.interrupt = [&](std::uint32_t event) { interrupts.push_back(event); };
  word(0) = 1;
  submit({0xB0000008, low(data), high(data), 0, 0xFFFFFFFF, 0x0FFF0004});
  submit({0x00000005, low(data + 4), high(data), 77});
  submit({0x5E00000A, low(data + 8), high(data), 0xFFFFFFFF, 0xFFFFFFFF, 0, 0, 0, 0x00000006, 5});
  settle();
  EXPECT_EQ(word(1), 0);

  word(0) = 0;
  platform.watch.recheck();
  settle();
  EXPECT_EQ((Words{word(1), word(2), word(3)}), (Words{77, 0xFFFFFFFF, 0xFFFFFFFF}));
  EXPECT_EQ(interrupts, Words{5});
}

TEST_F(SdmaEngine, AdjacentPacketsCostNoMoreEventsThanOne) {
  const Address from = allocate(1_MiB);
  const Address to = allocate(1_MiB);
  const auto events_for = [&](std::uint32_t packets) {
    Words words;
    for (Address offset = 0; offset < packets * 1024ULL; offset += 1024) {
      words.insert(words.end(),
                   {1, 1023, 0, low(from + offset), high(from), low(to + offset), high(to)});
    }
    submit(words);
    return settle();
  };
  pointer_to<char>(from)[1'048'575] = 'z';
  EXPECT_EQ(events_for(1), events_for(1024));
  EXPECT_EQ(pointer_to<char>(to)[1'048'575], 'z');
}

TEST_F(SdmaEngine, AnInterruptDelaysOnlyWhatFollowsIt) {
  std::vector<Time> raised;
  platform.interrupt = [&](std::uint32_t) { raised.push_back(platform.clock.now()); };
  submit({0x00000006, 1});
  submit({0x00000006, 2});
  settle();
  const machine::Sdma& costs = platform.machine.sdma;
  const Time first = costs.doorbell + costs.packet;
  EXPECT_THAT(raised, ::testing::ElementsAre(first, first + costs.interrupt + costs.packet));
}

TEST_F(SdmaEngine, AMisalignedFenceIsAFault) {
  submit({0x00000005, low(data + 2), high(data), 77});
  EXPECT_THAT([&] { settle(); },
              ::testing::ThrowsMessage<DeviceError>(HasSubstr("not a multiple of 4 bytes")));
}

TEST_F(SdmaEngine, AnUnknownPacketIsNamed) {
  submit({0x00000011, 0, 0, 0, 0});
  EXPECT_THAT([&] { settle(); }, ::testing::ThrowsMessage<DeviceError>(
                                     HasSubstr("gpu0.sdma0: SDMA packet 0x00000011 (opcode 17")));
}

}  // namespace
}  // namespace copysim::model
