#include <map>

#include "tests/end_to_end/scenario.h"
#include "traces/trace_reader.h"

namespace copysim::testing {
namespace {

using traces::Direction;
using traces::Engine;
using traces::FindingKind;

const Words on_rocr{"--runtime", "rocr"};

/// The parameter is the HIP release that the ROCr came with.
struct RealRocr : ::testing::TestWithParam<std::string> {
  void SetUp() override {
    COPYSIM_NEEDS(hip_program("copies"), "HIP 6.3.3: set COPYSIM_HIP6_PREFIX");
  }

  static std::string hip_program(const std::string& name) {
    return test_program(name + "-" + GetParam());
  }

  /// Makes a program that was linked to the system's ROCr load this one.
  static Words choosing(Words environment = {}) {
    if (GetParam() == "hip6")
      environment.emplace_back("LD_LIBRARY_PATH=" COPYSIM_HIP6_PREFIX "/lib");
    return environment;
  }
};

struct Transfer {
  std::string unit;
  Direction direction{};
  Engine engine{};
  Bytes bytes;
  Time busy{};
  bool fills_host_memory = false;
};

std::vector<Transfer> transfers_of(const SimulatedRun& run) {
  std::vector<Transfer> transfers;
  run.each<traces::Operation>([&](const traces::Operation& operation) {
    // ROCr copies between CPU agents with memcpy, whose shortest copies are free and unrecorded.
    if (!operation.direction || (operation.engine == Engine::cpu && operation.bytes < 256_B))
      return;
    transfers.push_back(
        {std::string{operation.unit}, *operation.direction, *operation.engine, operation.bytes,
         operation.end - operation.start,
         operation.work == traces::Work::fill && operation.direction == Direction::d2h});
  });
  return transfers;
}

TEST_P(RealRocr, ListsTheMachine) {
  const SimulatedRun run({"rocminfo"}, on_rocr, choosing());
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, HasSubstr("Agent 3"));
  EXPECT_THAT(run.out, HasSubstr("AMD Instinct MI50"));
  EXPECT_THAT(run.out, HasSubstr("amdgcn-amd-amdhsa--gfx906:sramecc+:xnack-"));
}

TEST_P(RealRocr, IsTheOneThatTheProgramWouldHaveLoaded) {
  const SimulatedRun run({hip_program("kernels")}, on_rocr, {"LD_DEBUG=files"});
  expect_pass(run);
  const bool loaded_rocr6 = run.err.find("libdrm_amdgpu.so.1 [0];  needed by " COPYSIM_HIP6_PREFIX
                                         "/lib/./libhsa") != std::string::npos;
  EXPECT_EQ(loaded_rocr6, GetParam() == "hip6");
}

/// What the tests of our runtime expect is therefore what ROCr does.
TEST_P(RealRocr, PassesTheTestsOfOurRuntime) {
  expect_pass(SimulatedRun({test_program("hsa_tests")}, on_rocr, choosing()));
}

TEST_P(RealRocr, RunsOnEveryTarget) {
  for (const std::string target : {"gfx900", "gfx908", "gfx90a"}) {
    const Words options{"--runtime", "rocr", "--set", "gpu.target=" + target};
    EXPECT_THAT(SimulatedRun({"rocminfo"}, options, choosing()).out,
                HasSubstr("amdhsa--" + target));
    expect_pass(SimulatedRun({hip_program("kernels")}, options));
  }
}

TEST_P(RealRocr, ItsOwnBlitKernelsAreInterpreted) {
  const SimulatedRun run({test_program("hsa_tests"), "--gtest_filter=Copy.*"}, on_rocr,
                         choosing({"HSA_ENABLE_SDMA=0"}));
  expect_pass(run);
  const traces::Summary summary = run.summary();
  for (const auto& [key, totals] : summary.transfers) EXPECT_NE(key.second, Engine::sdma);
  EXPECT_GT(summary.transfers.at({Direction::h2d, Engine::blit}).bytes, 9_MiB);
  EXPECT_EQ(summary.kernels.count, 0);
}

TEST_P(RealRocr, RunsHip) {
  expect_pass(SimulatedRun({hip_program("copies")}, on_rocr));
  COPYSIM_NEEDS(hip_program("two_gpus"), "HIP's own test: set COPYSIM_SHARED_DIR");
  const SimulatedRun run({hip_program("two_gpus"), "--pinned"}, on_rocr);
  expect_pass(run);
  EXPECT_THAT(run.out, HasSubstr("between device 0 and device 1"));
}

TEST_P(RealRocr, RepeatsUnderLoad) {
  COPYSIM_NEEDS(hip_program("two_gpus"), "HIP's own test: set COPYSIM_SHARED_DIR");
  expect_repeats_under_load({hip_program("two_gpus"), "--registered"}, on_rocr, 10);
}

TEST_P(RealRocr, RunsTheBench) {
  const Copysim bench({"bench", "--runtime", "rocr", "--max-size", "1M"}, choosing());
  EXPECT_EQ(bench.status, 0) << bench.err;
  EXPECT_THAT(bench.out, HasSubstr("Unidirectional copy peak bandwidth"));
}

TEST_P(RealRocr, AgreesWithOurRuntimeOnRandomCalls) {
  const std::vector<std::pair<Words, std::string>> setups{
      {{}, "HSA_ENABLE_SDMA=1"},
      {{}, "HSA_ENABLE_SDMA=0"},
      {{"--set", "gpu.target=gfx908", "--set", "xgmi.links=[[0,1,1]]", "--set",
        "sdma.xgmi_engines=6"},
       "HSA_ENABLE_SDMA=1"}};
  int seed = 0;
  std::map<Engine, double> worst;
  for (auto [options, sdma] : setups) {
    const Words program{test_program("random_calls"), std::to_string(++seed), "300"};
    const SimulatedRun ours(program, options, {sdma});
    options.insert(options.end(), on_rocr.begin(), on_rocr.end());
    const SimulatedRun real(program, options, choosing({sdma}));
    ASSERT_EQ(ours.status, 0) << ours.err;
    ASSERT_EQ(real.status, 0) << real.err;
    EXPECT_THAT(real.out, HasSubstr("status 0x1001"));
    ASSERT_EQ(ours.out, real.out);

    // The driver numbers engines and queues as they are asked for, so names need only correspond.
    std::map<std::string, std::string> theirs_for_ours;
    std::map<std::string, std::string> ours_for_theirs;
    const std::vector<Transfer> expected = transfers_of(real);
    const std::vector<Transfer> actual = transfers_of(ours);
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t index = 0; index < actual.size(); ++index) {
      const auto& [unit, direction, engine, bytes, busy, fills_host_memory] = actual[index];
      const Transfer& twin = expected[index];
      ASSERT_TRUE(direction == twin.direction && engine == twin.engine && bytes == twin.bytes)
          << index;
      if (engine == Engine::cpu) continue;
      // ROCr gives such a fill to the GPU whose agent has the lowest address on the heap.
      if (!fills_host_memory) {
        EXPECT_EQ(unit.substr(0, 4), twin.unit.substr(0, 4));
        EXPECT_EQ(theirs_for_ours.try_emplace(unit, twin.unit).first->second, twin.unit);
        EXPECT_EQ(ours_for_theirs.try_emplace(twin.unit, unit).first->second, unit);
      }
      const double error = std::abs(FractionalTime{busy} / twin.busy - 1);
      worst[engine] = std::max(worst[engine], error);
      EXPECT_LE(error, engine == Engine::sdma ? 0.02 : 0.15)
          << name_of(direction) << ", " << bytes.count() << " bytes: " << busy.count()
          << " ns against " << twin.busy.count();
    }
  }
  for (const auto& [engine, error] : worst)
    std::cout << name_of(engine) << " differs by up to " << 100 * error << "%\n";
}

TEST_P(RealRocr, MistakesAreFindings) {
  const Scenario fault("ungranted-peer", on_rocr, choosing());
  expect_finding(fault, FindingKind::fault, {"gpu0.sdma", "device memory on gpu1"});
  expect_finding(Scenario("stuck-copy", on_rocr, choosing()), FindingKind::hang,
                 {"gpu0.sdma0 waits"});
  expect_finding(Scenario("unknown-ioctl", on_rocr, choosing()), FindingKind::unsupported,
                 {"number 0x7f"});
  expect_finding(Scenario("agent-dispatch", on_rocr, choosing()), FindingKind::fault,
                 {"type is 4"});
  expect_finding(
      Scenario("cpu-load", {"--runtime", "rocr", "--set", "gpu.large_bar=false"}, choosing()),
      FindingKind::fault, {"small BAR"});
}

/// The inner command records as it would on silicon, and the outer one knows what really happened.
TEST_P(RealRocr, TheDeviceRecorderSeesWhatTheModelDid) {
  for (const Words& program :
       {Words{test_program("hsa_scenarios"), "chain"},
        Words{test_program("hsa_scenarios"), "shared-signal"}, Words{hip_program("streams")}}) {
    Words inner{copysim_command(), "run", "--runtime", "device", "-o", "inner", "--"};
    inner.insert(inner.end(), program.begin(), program.end());
    const SimulatedRun run(inner, on_rocr, choosing());
    ASSERT_EQ(run.status, 0) << run.err;

    traces::SummaryBuilder builder;
    traces::read_trace(run.folder / "inner/trace.jsonl",
                       [&](const auto& event) { builder.add(event); });
    const traces::Summary& recorded = builder.summary();
    EXPECT_EQ(recorded.runtime, "device");
    EXPECT_FALSE(recorded.unrepeatable_because.empty());
    for (const auto& [key, truth] : run.summary().transfers) {
      if (key.second != Engine::sdma) continue;
      const traces::Totals& seen = recorded.transfers.at({key.first, Engine::unknown});
      EXPECT_EQ(seen.count, truth.count);
      EXPECT_EQ(seen.bytes, truth.bytes);
      EXPECT_NEAR(seen.busy.count(), truth.busy.count(), 2 * truth.count);
    }
    if (program.back() == "shared-signal") {
      EXPECT_EQ(run.out, Scenario("shared-signal").out) << "the program still gets its timestamps";
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, RealRocr, ::testing::Values("hip5", "hip6"),
                         [](const auto& test) { return test.param; });

TEST(RealRuntime, SaysWhatIsMissing) {
  const Scenario no_rocr("upload", on_rocr, {"COPYSIM_ROCR=/absent/libhsa-runtime64.so.1"});
  EXPECT_EQ(no_rocr.status, 2);
  EXPECT_THAT(no_rocr.err, HasSubstr("cannot load ROCr: /absent/"));

  const Scenario no_interrupts("upload", on_rocr, {"HSA_ENABLE_INTERRUPT=0"});
  EXPECT_EQ(no_interrupts.status, 2);
  EXPECT_THAT(no_interrupts.err, HasSubstr("HSA_ENABLE_INTERRUPT=0"));

  const Scenario with_machine("upload", {"--runtime", "device", "--set", "gpu.count=1"});
  EXPECT_EQ(with_machine.status, 2);
  EXPECT_THAT(with_machine.err, HasSubstr("--set"));

  if (std::filesystem::exists("/dev/kfd")) GTEST_SKIP() << "this machine has a GPU";
  const Scenario no_gpu("upload", {"--runtime", "device"});
  EXPECT_EQ(no_gpu.status, 2);
  EXPECT_THAT(no_gpu.err, HasSubstr("needs an AMD GPU and its driver: /dev/kfd"));
}

}  // namespace
}  // namespace copysim::testing
