#include <gmock/gmock.h>

#include "model/amd/submit/aql_writer.h"
#include "model/machine/machine_file.h"
#include "model/platform.h"

namespace copysim::model {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// One queue, whose kernels each take 100 us. CTest gives each test the process that SystemC needs.
struct AqlQueue : ::testing::Test, events::Observer {
  static constexpr NodeId gpu_node{1};
  static constexpr Time kernel_time = std::chrono::microseconds{100};
  static constexpr std::uint8_t barrier_bit = 1;

  AqlQueue() {
    stream.subscribe(*this);
    descriptor = {.ring = allocate(), .size = 64};
    platform.recorded_slice = [this](Address kernel) -> std::optional<Load> {
      if (!started.insert(kernel).second) return std::nullopt;
      return Load{.initiator = gpu_node, .at_least = kernel_time};
    };
  }

  Address allocate() {
    Allocation* page = platform.memory.allocate(MemoryKind::pinned, machine::first_cpu, page_size);
    page->granted.set();
    return page->range.begin;
  }

  aql::Signal& signal() { return *pointer_to<aql::Signal>(allocate()) = {.value = 1}; }

  void launch(std::uint8_t flags, const aql::Signal* done = nullptr) {
    submit(aql::Dispatch{.header = {aql::Type::dispatch, flags},
                         .dimensions = 1,
                         .descriptor = writer.next_index() + 1,
                         .completion = address_of(done)});
  }

  void wait_for(aql::Type type, const aql::Signal& first, const aql::Signal& second) {
    submit(aql::Barrier{.header = static_cast<std::uint64_t>(type),
                        .signals = {address_of(&first), address_of(&second)}});
  }

  void submit(const auto& packet) {
    platform.ring_queue_doorbell(gpu_node, queue, writer.write(packet), {});
  }

  void settle() {
    platform.watch.recheck();
    while (platform.clock.next_event() != never) platform.clock.run_next_event();
  }

  void operation_finished(events::Operation& operation,
                          std::optional<Address> /*signal*/) override {
    finished.push_back(operation);
  }

  events::EventStream stream;
  Platform& platform = *new Platform(machine::load_machine("mi50"), stream);
  aql::QueueDescriptor& descriptor = *pointer_to<aql::QueueDescriptor>(allocate());
  AqlWriter writer{descriptor};
  QueueId queue = platform.attach_queue(gpu_node, address_of(&descriptor));
  std::set<Address> started;
  std::vector<events::Operation> finished;
};

TEST_F(AqlQueue, RunsAKernelAndGivesItsSlotBack) {
  const aql::Signal& done = signal();
  launch(0, &done);
  settle();

  const machine::Aql& costs = platform.machine.aql;
  ASSERT_EQ(finished.size(), 1);
  EXPECT_EQ(finished[0].start, costs.doorbell + costs.packet);
  EXPECT_EQ(finished[0].end - finished[0].start, costs.launch + kernel_time);
  EXPECT_EQ(done.value, 0);
  EXPECT_EQ(descriptor.read_index, 1);
  EXPECT_EQ(pointer_to<aql::Header>(descriptor.ring)->type, aql::Type::invalid);
}

TEST_F(AqlQueue, OnlyTheBarrierBitKeepsKernelsApart) {
  launch(0);
  launch(0);
  launch(barrier_bit);
  settle();

  ASSERT_EQ(finished.size(), 3);
  EXPECT_LT(finished[1].start, finished[0].end);
  EXPECT_GE(finished[2].start, finished[1].end);
  EXPECT_THAT(finished[2].causes,
              ElementsAre(events::Cause{finished[0].id}, events::Cause{finished[1].id}));
}

TEST_F(AqlQueue, ABarrierAndHoldsTheQueueForAllItsSignals) {
  aql::Signal& first = signal();
  aql::Signal& second = signal();
  wait_for(aql::Type::barrier_and, first, second);
  launch(0);
  first.value = 0;
  settle();
  EXPECT_THAT(finished, IsEmpty());
  EXPECT_THAT(platform.watch.describe_blocked(),
              ElementsAre("gpu0.queue0 waits at a barrier for signal 1"));

  second.value = 0;
  settle();
  EXPECT_EQ(finished.size(), 2);
}

TEST_F(AqlQueue, ABarrierOrNeedsOnlyOne) {
  aql::Signal& second = signal();
  wait_for(aql::Type::barrier_or, signal(), second);
  settle();
  EXPECT_THAT(finished, IsEmpty());

  second.value = 0;
  settle();
  EXPECT_EQ(finished.size(), 1);
}

TEST_F(AqlQueue, WaitsForAPacketThatIsRungBeforeItIsWritten) {
  pointer_to<aql::Header>(descriptor.ring)->type = aql::Type::invalid;
  platform.ring_queue_doorbell(gpu_node, queue, 0, {});
  settle();
  EXPECT_THAT(finished, IsEmpty());

  writer.write(aql::Barrier{.header = static_cast<std::uint64_t>(aql::Type::barrier_and)});
  settle();
  EXPECT_EQ(finished.size(), 1);
}

TEST_F(AqlQueue, ADetachedQueueSignalsNothing) {
  const aql::Signal& done = signal();
  launch(0, &done);
  while (started.empty()) platform.clock.run_next_event();
  platform.detach_queue(gpu_node, queue);
  settle();
  EXPECT_EQ(done.value, 1);
}

}  // namespace
}  // namespace copysim::model
