#include <gtest/gtest.h>

#include <array>
#include <future>
#include <thread>

#include "tests/hsa/hsa_machine.h"

namespace copysim::testing {
namespace {

using namespace std::chrono_literals;

TEST(Signal, ArithmeticFollowsTheSpecification) {
  const Signal signal(0b1100);
  hsa_signal_and_relaxed(signal, 0b0110);
  hsa_signal_or_screlease(signal, 0b0001);
  hsa_signal_xor_scacq_screl(signal, 0b1001);
  EXPECT_EQ(signal.value(), 0b1100);
  hsa_signal_add_relaxed(signal, 8);
  hsa_signal_subtract_scacquire(signal, 25);
  EXPECT_EQ(hsa_signal_exchange_relaxed(signal, 3), -5);
  EXPECT_EQ(hsa_signal_cas_relaxed(signal, 4, 9), 3);
  EXPECT_EQ(hsa_signal_cas_relaxed(signal, 3, 9), 3);
  EXPECT_EQ(signal.value(), 9);
}

TEST(Signal, ATimedWaitTakesItsTimeOut) {
  const Signal signal(5);
  const auto start = Clock::now();
  EXPECT_EQ(hsa_signal_wait_relaxed(signal, HSA_SIGNAL_CONDITION_EQ, 0, 3'000'000'000,
                                    HSA_WAIT_STATE_BLOCKED),
            5);
  EXPECT_NEAR((Clock::now() - start) / 1us, 3'000'000, 1);
}

TEST(Signal, AGroupSaysWhichMemberPassed) {
  const Signal first;
  const Signal second;
  const std::array<hsa_signal_t, 2> members{first, second};
  hsa_signal_group_t group{};
  check(hsa_signal_group_create(2, members.data(), 1, &cpu().agent, &group));
  const std::jthread setter([&] {
    std::this_thread::sleep_for(1ms);
    second.set(12);
  });

  const std::array conditions{HSA_SIGNAL_CONDITION_EQ, HSA_SIGNAL_CONDITION_GTE};
  const std::array<hsa_signal_value_t, 2> references{0, 10};
  hsa_signal_t passed{};
  hsa_signal_value_t value = 0;
  check(hsa_signal_group_wait_any_scacquire(group, conditions.data(), references.data(),
                                            HSA_WAIT_STATE_BLOCKED, &passed, &value));
  EXPECT_EQ(passed.handle, members[1].handle);
  EXPECT_EQ(value, 12);
  check(hsa_signal_group_destroy(group));
}

TEST(Signal, AHandlerRunsOnAnotherThreadForAsLongAsItAsks) {
  struct State {
    Signal signal{1};
    int calls = 0;
    std::promise<std::thread::id> finished;
  } state;
  const auto handler = [](hsa_signal_value_t /*value*/, void* pointer) {
    auto& shared = *static_cast<State*>(pointer);
    if (++shared.calls < 3) return true;
    shared.finished.set_value(std::this_thread::get_id());
    return false;
  };
  check(hsa_amd_signal_async_handler(state.signal, HSA_SIGNAL_CONDITION_LT, 1, handler, &state));
  std::this_thread::sleep_for(1ms);
  EXPECT_EQ(state.calls, 0);

  state.signal.set(0);
  EXPECT_NE(state.finished.get_future().get(), std::this_thread::get_id());
  std::this_thread::sleep_for(1ms);
  EXPECT_EQ(state.calls, 3);
}

TEST(Signal, PollingSeesACopyFinish) {
  const Buffer host(cpu(), mib);
  const Buffer device(gpu(), mib);
  const Signal done;
  start_copy(device, host, done);
  int polls = 0;
  while (done.value() != 0) ++polls;
  EXPECT_GT(polls, 0);
}

}  // namespace
}  // namespace copysim::testing
