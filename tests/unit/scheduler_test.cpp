#include "session/scheduler.h"

#include <gmock/gmock.h>

#include <list>

#include "model/machine/machine_file.h"
#include "model/platform.h"

namespace copysim::session {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::Pair;

/// The test's own thread holds the turn. CTest gives each test the process that SystemC needs.
struct Turns : ::testing::Test {
  pthread_t spawn(std::function<void()> body) {
    auto& start = bodies.emplace_back([this, body = std::move(body)] {
      scheduler.take_turn();
      body();
      scheduler.return_to_program();
    });
    const auto run = [](void* function) -> void* {
      (*static_cast<std::function<void()>*>(function))();
      return nullptr;
    };
    pthread_t thread{};
    scheduler.create_thread(&thread, nullptr, run, &start, ThreadRole::program);
    return thread;
  }

  void join(pthread_t thread) {
    scheduler.await_thread(thread, never);
    pthread_join(thread, nullptr);
  }

  void note(char who) { notes.emplace_back(who, scheduler.now()); }

  events::EventStream stream;
  model::Platform& platform = *new model::Platform(machine::load_machine("mi50"), stream);
  Scheduler& scheduler = *new Scheduler(platform, [](const auto& error) { throw error; });
  std::list<std::function<void()>> bodies;
  std::vector<std::pair<char, Time>> notes;
};

TEST_F(Turns, GoInTheOrderOfSimulatedTime) {
  const auto worker = [&](char name, Time step) {
    return spawn([this, name, step] {
      for (int round = 0; round < 2; ++round) {
        scheduler.spend(step);
        note(name);
      }
    });
  };
  const pthread_t slow = worker('s', 30us);
  join(worker('f', 20us));
  join(slow);
  EXPECT_THAT(notes,
              ElementsAre(Pair('f', 20us), Pair('s', 30us), Pair('f', 40us), Pair('s', 60us)));
}

TEST_F(Turns, OfThreadsDueTogetherTheFirstToWaitGoesFirst) {
  const pthread_t late = spawn([&] {
    scheduler.spend(1us);
    scheduler.sleep_until(5us);
    note('l');
  });
  join(spawn([&] {
    scheduler.sleep_until(5us);
    note('e');
  }));
  join(late);
  EXPECT_THAT(notes, ElementsAre(Pair('e', 5us), Pair('l', 5us)));
}

TEST_F(Turns, AWakeGoesToTheLongestWaiterAndTheOtherTimesOut) {
  const int lock = 0;
  const auto waiter = [&] {
    note(scheduler.park(&lock, "a lock", 1ms) == Wakeup::woken ? 'w' : 't');
  };
  const pthread_t first = spawn(waiter);
  const pthread_t second = spawn(waiter);
  scheduler.spend(7us);
  EXPECT_EQ(scheduler.wake(&lock, 1), 1);
  join(first);
  EXPECT_THAT(notes, ElementsAre(Pair('w', 7us)));
  join(second);
  EXPECT_THAT(notes.back(), Pair('t', ::testing::Ge(1ms)));
}

TEST_F(Turns, AWaitOnMemoryEndsAfterTheTimeToWake) {
  bool flag = false;
  const pthread_t waiter = spawn([&] {
    scheduler.wait({.is_over = [&] { return flag; }});
    note('w');
  });
  scheduler.spend(9us);
  flag = true;
  join(waiter);
  EXPECT_THAT(notes, ElementsAre(Pair('w', 9us + platform.machine.host.wake_spinning)));
}

TEST_F(Turns, AWaitingThreadRunsTheHardware) {
  const std::vector<char> source(1 << 20);
  std::vector<char> destination(source.size());
  events::Operation record;
  Time finished = never;
  platform.start_cpu_copy({address_of(destination.data()), address_of(source.data()), 1_MiB},
                          record, [&] { finished = scheduler.now(); });
  scheduler.sleep_until(1s);
  EXPECT_NEAR(FractionalTime{finished} / (1_MiB / platform.machine.host.uncached_copy), 1, 0.01);
}

}  // namespace
}  // namespace copysim::session
