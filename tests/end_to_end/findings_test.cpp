#include <csignal>

#include "tests/end_to_end/scenario.h"

namespace copysim::testing {
namespace {

using traces::FindingKind;

TEST(Fault, UngrantedMemory) {
  for (const char* engine : {"HSA_ENABLE_SDMA=1", "HSA_ENABLE_SDMA=0"}) {
    expect_finding(Scenario("ungranted-peer", {}, {engine}), FindingKind::fault,
                   {"gpu0.", "allocation", "device memory on gpu1", "hsa_amd_agents_allow_access"});
    EXPECT_EQ(Scenario("granted-peer", {}, {engine}).status, 0);
  }
}

TEST(Fault, APeerThatCannotBeReached) {
  expect_finding(Scenario("granted-peer", {"--set", "gpu.peer_access=false"}), FindingKind::fault,
                 {"gpu0 cannot reach"});
}

TEST(Fault, UnmappedMemory) {
  expect_finding(Scenario("pageable-source"), FindingKind::fault,
                 {"gpu0.sdma0", "not allocated, pinned or locked"});
  expect_finding(Scenario("overrun"), FindingKind::fault, {"4096 bytes of pinned", "past its end"});
  expect_finding(Scenario("freed-source"), FindingKind::fault, {"allocation 1 ", "has been freed"});
  expect_finding(Scenario("unmapped-under-lock"), FindingKind::fault, {"since it was locked"});
  expect_finding(Scenario("kernel-null-pointer"), FindingKind::fault,
                 {"kernel await_flag", "null pointer"});
}

TEST(Fault, TheCpuReachesDeviceMemoryOnlyThroughALargeBar) {
  for (const char* name : {"cpu-load", "cpu-memcpy"}) {
    EXPECT_EQ(Scenario(name).status, 0);
    expect_finding(Scenario(name, {"--set", "gpu.large_bar=false"}), FindingKind::fault,
                   {"cpu0", "allocation 1 (4096 bytes of device memory on gpu0)", "small BAR"});
  }
}

TEST(Unsupported, IsNamed) {
  expect_finding(Scenario("image-instruction"), FindingKind::unsupported,
                 {"sample_image_hardware", "image_get_resinfo"});
  expect_finding(Scenario("agent-dispatch"), FindingKind::unsupported, {"AQL packet of type 4"});

  const Scenario call("ipc");
  expect_finding(call, FindingKind::unsupported, {"hsa_amd_ipc_memory_create"});
  EXPECT_EQ(call.out, "1\n") << "the call fails, and the program goes on";
}

TEST(Hang, ShowsWhoWaitsForWhat) {
  expect_finding(Scenario("stuck-copy"), FindingKind::hang,
                 {"thread 1 waits for signal 2 to be below 1", "gpu0.sdma0 waits for signal 1"});
}

TEST(Hang, IncludesPollingForEver) {
  for (const char* name : {"endless-loads", "endless-timed-waits"}) {
    expect_finding(Scenario(name), FindingKind::hang, {"keeps polling signal 1, which stays at 1"});
  }
}

TEST(Hang, DoesNotIncludePollingThatGivesUp) {
  EXPECT_EQ(Scenario("patient-timed-waits").status, 0);
}

TEST(Crash, KeepsTheTraceUpToThen) {
  for (const auto& [name, signal] : {std::pair{"crash", SIGSEGV}, {"killed", SIGKILL}}) {
    const Scenario run(name);
    EXPECT_EQ(run.status, 128 + signal);
    EXPECT_THAT(run.err, HasSubstr("signal " + std::to_string(signal)));
    EXPECT_EQ(run.summary().transfers.at({traces::Direction::h2d, traces::Engine::sdma}).bytes,
              1_MiB);
  }
}

}  // namespace
}  // namespace copysim::testing
