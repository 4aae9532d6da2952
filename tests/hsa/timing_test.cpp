#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/hsa/hsa_machine.h"

// The expected figures are measurements of real MI50s and their like, credited in docs/timing.md.
namespace copysim::testing {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t large = 64 * mib;

double nanoseconds_for(const auto& action) {
  const auto start = Clock::now();
  action();
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

double time_of_both(const Buffer& to, const Buffer& from, const Buffer& also_to,
                    const Buffer& also_from) {
  const Signal done(2);
  return nanoseconds_for([&] {
    start_copy(to, from, done);
    start_copy(also_to, also_from, done);
    done.wait();
  });
}

double time_of(const Buffer& to, const Buffer& from) {
  const Signal done;
  return nanoseconds_for([&] {
    start_copy(to, from, done);
    done.wait();
  });
}

TEST(Timing, AllClocksAgree) {
  HsaMachine::get();
  const auto ticks = [] {
    std::uint64_t now = 0;
    check(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &now));
    return now;
  };
  std::uint64_t frequency = 0;
  check(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &frequency));
  EXPECT_EQ(frequency, 1'000'000'000);

  timeval before{};
  timeval after{};
  const std::uint64_t first_tick = ticks();
  const time_t first_second = time(nullptr);
  gettimeofday(&before, nullptr);
  EXPECT_NEAR(nanoseconds_for([] { sleep(1000), usleep(250); }), 1000'000'250'000, 100);
  gettimeofday(&after, nullptr);
  EXPECT_NEAR(ticks() - first_tick, 1000'000'250'000, 500);
  EXPECT_NEAR((after.tv_sec - before.tv_sec) * 1'000'000 + after.tv_usec - before.tv_usec,
              1000'000'250, 1);
  EXPECT_NEAR(time(nullptr) - first_second, 1000, 1);
}

TEST(Timing, ProfilingTimestampsLieWithinTheCallersInterval) {
  const Buffer host(cpu(), kib);
  const Buffer device(gpu(), kib);
  const Signal done;
  const auto boot_time = [] {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1'000'000'000ULL + now.tv_nsec;
  };
  const std::uint64_t before = boot_time();
  start_copy(device, host, done);
  done.wait();
  const auto [start, end] = done.copy_times();
  EXPECT_LT(before, start);
  EXPECT_LT(end, boot_time());
  EXPECT_NEAR(end - start, 4640, 500);
}

TEST(Timing, CopiesShareALinkOnlyInOneDirection) {
  const Buffer host(cpu(), large);
  const Buffer other_host(cpu(), large);
  const Buffer device(gpu(), large);
  const Buffer other_device(gpu(), large);
  const double one = time_of(device, host);
  EXPECT_NEAR(large / one, 28.6, 0.3);
  EXPECT_NEAR(time_of_both(device, host, other_device, other_host) / one, 2, 0.02);
  EXPECT_NEAR(2 * large / time_of_both(device, host, other_host, other_device), 51.9, 1);
}

TEST(Timing, GpusContendOnlyWhereTheirRoutesMeet) {
  const Buffer host(cpu(), large);
  const Buffer first(gpu(0), large);
  const Buffer second(gpu(1), large);
  const Buffer also_second(gpu(1), large);
  const double one = time_of(first, host);
  EXPECT_NEAR(time_of_both(first, host, second, host) / one, 1, 0.01);
  // Two engines, and both write down the second GPU's link.
  EXPECT_NEAR(time_of_both(second, host, also_second, first) / one, 2, 0.02);
}

TEST(Timing, TheBarIsQuickToWriteAndSlowToRead) {
  const Buffer device(gpu(), mib);
  Data data = pattern(mib, 1);
  void* (*volatile copy)(void*, const void*, std::size_t) = std::memcpy;
  // The measured rate is of a copy that was repeated.
  copy(device.at(), data.data(), mib);
  EXPECT_NEAR(mib / nanoseconds_for([&] { copy(device.at(), data.data(), mib); }), 16.1, 0.5);
  Data back(mib);
  EXPECT_NEAR(mib / nanoseconds_for([&] { copy(back.data(), device.at(), mib); }), 0.413, 0.02);
  EXPECT_TRUE(back == data);
}

TEST(Timing, OnlyMemoryThatGpusSeeCostsTimeToCopy) {
  const Buffer pinned(cpu(), 64 * kib);
  Data first(64 * kib);
  const Data second(64 * kib);
  void* (*volatile copy)(void*, const void*, std::size_t) = std::memcpy;
  const auto time_into = [&](void* to) {
    return nanoseconds_for([&] { copy(to, second.data(), 64 * kib); });
  };
  EXPECT_LT(time_into(first.data()), 100);
  const double cold = time_into(pinned.at());
  const double warm = time_into(pinned.at());
  EXPECT_GT(warm, 1000);
  EXPECT_GT(cold, 2 * warm);
}

double time_to_pin(void* start, std::size_t size) {
  HsaMachine::get();
  void* alias = nullptr;
  const double took =
      nanoseconds_for([&] { check(hsa_amd_memory_lock(start, size, nullptr, 0, &alias)); });
  check(hsa_amd_memory_unlock(start));
  return took;
}

// On an MI250X a repeated pin takes 3 to 5 us at any size. First pins take 240 ns a page or more.
constexpr double longest_repeated_pin = 5000;
constexpr double shortest_first_pin = 240.0 * large / (4 * kib);

TEST(Timing, OnlyTheFirstPinOfAMappingPaysByThePage) {
  const auto map_at = [](void* place) {
    return mmap(place, 2 * large, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | (place != nullptr ? MAP_FIXED_NOREPLACE : 0), -1, 0);
  };
  void* pages = map_at(nullptr);
  const double first = time_to_pin(pages, large);
  EXPECT_GT(first, shortest_first_pin);
  EXPECT_LT(time_to_pin(pages, large), longest_repeated_pin);
  EXPECT_LT(time_to_pin(static_cast<char*>(pages) + mib, mib), longest_repeated_pin);
  EXPECT_NEAR(time_to_pin(pages, 2 * large), first, 100) << "only the second half is new";

  munmap(pages, 2 * large);
  ASSERT_EQ(map_at(pages), pages);
  EXPECT_NEAR(time_to_pin(pages, large), first, 100);
  munmap(pages, 2 * large);
}

TEST(Timing, FreeingALargeBlockEndsItsRegistration) {
  for (int round = 0; round < 3; ++round) {
    Data data(large);
    EXPECT_GT(time_to_pin(data.data(), large), shortest_first_pin);
  }
}

}  // namespace
}  // namespace copysim::testing
