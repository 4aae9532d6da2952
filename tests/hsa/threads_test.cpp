#include <gtest/gtest.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <barrier>
#include <condition_variable>
#include <future>
#include <shared_mutex>
#include <thread>

#include "tests/hsa/hsa_machine.h"

// Hours pass in these tests. They would time out if any of it were real.
namespace copysim::testing {
namespace {

using namespace std::chrono_literals;

struct Threads : ::testing::Test {
  Threads() { HsaMachine::get(); }

  [[nodiscard]] auto elapsed() const {
    return std::chrono::round<std::chrono::milliseconds>(Clock::now() - start);
  }
  void SetUp() override { start = Clock::now(); }

  Clock::time_point start;
};

TEST_F(Threads, SleepersWakeInTheOrderOfSimulatedTime) {
  std::string order;
  {
    std::vector<std::jthread> threads;
    for (const char hours : {'3', '1', '2'}) {
      threads.emplace_back([&order, hours] {
        std::this_thread::sleep_for(1h * (hours - '0'));
        order += hours;
      });
    }
  }
  EXPECT_EQ(order, "123");
  EXPECT_EQ(elapsed(), 3h);
}

TEST_F(Threads, LocksExcludeAcrossSleeps) {
  std::mutex exclusive;
  std::shared_mutex shared;
  const auto hold_in_three_threads = [](auto make_lock) {
    const auto hold = [&] {
      const auto lock = make_lock();
      std::this_thread::sleep_for(1h);
    };
    const std::array threads{std::jthread(hold), std::jthread(hold), std::jthread(hold)};
  };
  hold_in_three_threads([&] { return std::unique_lock(exclusive); });
  EXPECT_EQ(elapsed(), 3h);
  hold_in_three_threads([&] { return std::shared_lock(shared); });
  EXPECT_EQ(elapsed(), 4h);
  hold_in_three_threads([&] { return std::unique_lock(shared); });
  EXPECT_EQ(elapsed(), 7h);
}

TEST_F(Threads, TimedWaitsExpireInSimulatedTime) {
  std::mutex mutex;
  std::condition_variable condition;
  std::unique_lock lock(mutex);
  EXPECT_EQ(condition.wait_for(lock, 1h), std::cv_status::timeout);
  EXPECT_EQ(condition.wait_until(lock, std::chrono::system_clock::now() + 1h),
            std::cv_status::timeout);
  std::promise<void> unkept;
  EXPECT_EQ(unkept.get_future().wait_for(1h), std::future_status::timeout);

  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += 3600;
  EXPECT_EQ(sem_timedwait(&semaphore, &deadline), -1);
  EXPECT_EQ(errno, ETIMEDOUT);
  EXPECT_EQ(elapsed(), 4h);
}

TEST_F(Threads, ConditionsFuturesAndBarriersHandOver) {
  std::mutex mutex;
  std::condition_variable condition;
  std::barrier meeting(2);
  bool ready = false;
  auto answer = std::async(std::launch::async, [&] {
    std::unique_lock lock(mutex);
    condition.wait(lock, [&] { return ready; });
    std::this_thread::sleep_for(1h);
    meeting.arrive_and_wait();
    return 42;
  });
  std::this_thread::sleep_for(1h);
  {
    const std::scoped_lock lock(mutex);
    ready = true;
  }
  condition.notify_one();
  meeting.arrive_and_wait();
  EXPECT_EQ(answer.get(), 42);
  EXPECT_EQ(elapsed(), 2h);
}

TEST_F(Threads, ManySleepsAfterALookAtASignalAreNoHang) {
  EXPECT_EQ(Signal(0).value(), 0);
  for (int count = 0; count < 200'000; ++count) std::this_thread::sleep_for(1ms);
  EXPECT_EQ(elapsed(), 200s);
}

TEST_F(Threads, PollingUnderAMutexEnds) {
  std::mutex mutex;
  bool ready = false;
  const std::jthread setter([&] {
    std::this_thread::sleep_for(1h);
    const std::scoped_lock lock(mutex);
    ready = true;
  });
  for (bool seen = false; !seen;) {
    const std::scoped_lock lock(mutex);
    seen = ready;
  }
  EXPECT_EQ(elapsed(), 1h);
}

TEST_F(Threads, SpinningOnPlainMemoryEnds) {
  std::atomic<bool> ready = false;
  const std::jthread setter([&] {
    std::this_thread::sleep_for(1h);
    ready = true;
  });
  while (!ready) {
  }
  EXPECT_EQ(elapsed(), 1h);
}

TEST_F(Threads, AThreadBlockedOnAPipeLetsOthersRun) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const std::jthread writer([&] {
    std::this_thread::sleep_for(1h);
    EXPECT_EQ(write(ends[1], "x", 1), 1);
  });
  char received = 0;
  EXPECT_EQ(read(ends[0], &received, 1), 1);
  EXPECT_EQ(received, 'x');
  EXPECT_EQ(elapsed(), 1h);
}

TEST_F(Threads, PollingAChildProcessDoesNotOutrunIt) {
  const pid_t child = fork();
  if (child == 0) {
    usleep(50'000);
    _exit(0);
  }
  while (waitpid(child, nullptr, WNOHANG) == 0) std::this_thread::sleep_for(10ms);
  EXPECT_LT(elapsed(), 60s);
}

TEST_F(Threads, AWaitingThreadCanBeCancelled) {
  sem_t never_posted;
  sem_init(&never_posted, 0, 0);
  pthread_t thread{};
  const auto wait = [](void* semaphore) -> void* {
    sem_wait(static_cast<sem_t*>(semaphore));
    return nullptr;
  };
  pthread_create(&thread, nullptr, wait, &never_posted);
  std::this_thread::sleep_for(1h);
  pthread_cancel(thread);
  void* result = nullptr;
  pthread_join(thread, &result);
  EXPECT_EQ(result, PTHREAD_CANCELED);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace
}  // namespace copysim::testing
