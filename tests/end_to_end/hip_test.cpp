#include <filesystem>
#include <map>
#include <sstream>

#include "tests/end_to_end/scenario.h"

namespace copysim::testing {
namespace {

using traces::Direction;
using traces::Engine;

/// The parameter is the HIP release.
struct Hip : ::testing::TestWithParam<std::string> {
  void SetUp() override { COPYSIM_NEEDS(program("copies"), "HIP 6.3.3: set COPYSIM_HIP6_PREFIX"); }
  static std::string program(const std::string& name) {
    return test_program(name + "-" + GetParam());
  }
};

std::map<std::string, double> figures_of(const SimulatedRun& run) {
  std::map<std::string, double> figures;
  std::istringstream lines(run.out);
  for (std::string name; lines >> name;) lines >> figures[name];
  return figures;
}

TEST_P(Hip, UpstreamsTwoGpuTestPasses) {
  COPYSIM_NEEDS(program("two_gpus"), "HIP's own test: set COPYSIM_SHARED_DIR");
  for (const char* memory : {"--pinned", "--registered"}) {
    const SimulatedRun run({program("two_gpus"), memory});
    expect_pass(run);
    EXPECT_THAT(run.out, HasSubstr("between device 0 and device 1"));
    // Each of its two halves makes four uploads of a million ints.
    EXPECT_EQ(run.summary().transfers.at({Direction::h2d, Engine::sdma}).bytes,
              Bytes{8 * 4'000'000});

    Words gpus;
    run.each<traces::Operation>([&](const traces::Operation& operation) {
      if (operation.work != traces::Work::compute) return;
      EXPECT_THAT(operation.kernel->name, HasSubstr("vectorADD"));
      EXPECT_EQ(operation.kernel->waves, 60 * 6 * 256 / 64);
      gpus.emplace_back(operation.unit.substr(0, 4));
    });
    EXPECT_EQ(gpus, (Words{"gpu0", "gpu1", "gpu0", "gpu1"}));
  }
}

TEST_P(Hip, UpstreamsTwoGpuTestRepeatsUnderLoad) {
  COPYSIM_NEEDS(program("two_gpus"), "HIP's own test: set COPYSIM_SHARED_DIR");
  expect_repeats_under_load({program("two_gpus"), "--registered"}, {}, 10);
}

TEST_P(Hip, ThreadsAndCallbacksRepeatUnderLoad) {
  expect_repeats_under_load({program("streams")}, {}, 3);
}

TEST_P(Hip, CompileCacheChangesNothingInTheTrace) {
  const ScratchFolder cache;
  const auto trace_with = [](const std::string& setting) {
    const SimulatedRun run({program("streams")}, {}, {setting});
    EXPECT_EQ(run.status, 0) << run.err;
    return read_file(run.result("trace.jsonl"));
  };
  const auto entries = [&] {
    std::map<std::filesystem::path, std::filesystem::file_time_type> found;
    for (const auto& entry : std::filesystem::directory_iterator(cache.path())) {
      found[entry] = entry.last_write_time();
    }
    return found;
  };
  const std::string in_cache = "COPYSIM_CACHE_DIR=" + cache.path().string();

  const std::string cold = trace_with(in_cache);
  const auto written = entries();
  ASSERT_FALSE(written.empty());
  EXPECT_TRUE(trace_with(in_cache) == cold);
  EXPECT_EQ(entries(), written) << "something was compiled again";

  const std::filesystem::path damaged = written.begin()->first;
  const std::string whole = read_file(damaged);
  std::filesystem::resize_file(damaged, whole.size() / 2);
  EXPECT_TRUE(trace_with(in_cache) == cold);
  EXPECT_EQ(read_file(damaged).size(), whole.size());

  EXPECT_TRUE(trace_with("COPYSIM_CACHE_DIR=" + (damaged / "not a folder").string()) == cold);
}

TEST_P(Hip, CopiesAndFillsAreRight) {
  const SimulatedRun run({program("copies")});
  expect_pass(run);
  EXPECT_GT(run.summary().transfers.at({Direction::d2d, Engine::blit}).bytes, 4_MiB);
  EXPECT_EQ(run.summary().kernels.count, 0) << "HIP's own kernels only move data";
}

TEST_P(Hip, CopiesAndFillsAreRightWithoutSdma) {
  const SimulatedRun run({program("copies")}, {}, {"HSA_ENABLE_SDMA=0"});
  expect_pass(run);
  for (const auto& [key, totals] : run.summary().transfers) EXPECT_NE(key.second, Engine::sdma);
}

TEST_P(Hip, CopiesAndFillsAreRightOnOtherMachines) {
  expect_pass(SimulatedRun({program("copies")}, {"--set", "gpu.large_bar=false"}));
  expect_pass(
      SimulatedRun({program("copies")}, {"--set", "gpu.target=gfx90a", "--set",
                                         "xgmi.links=[[0,1,2]]", "--set", "sdma.xgmi_engines=3"}));
}

TEST_P(Hip, KernelsAgreeWithTheHost) {
  for (const std::string target : {"gfx900", "gfx906", "gfx908", "gfx90a"}) {
    expect_pass(SimulatedRun({program("kernels")}, {"--set", "gpu.target=" + target}));
  }
}

TEST_P(Hip, TheProgramsClockShowsContention) {
  auto figures = figures_of(SimulatedRun({program("streams")}));
  const double one = figures.at("one");
  EXPECT_NEAR((64 << 20) / one, 28.5, 0.5);
  EXPECT_NEAR(figures.at("same-way") / one, 2, 0.02);
  EXPECT_NEAR(figures.at("opposite-ways") / one, 1.1, 0.03);
  EXPECT_NEAR(figures.at("events"), one, 20'000);
  EXPECT_EQ(figures.at("callbacks"), 20);
}

INSTANTIATE_TEST_SUITE_P(, Hip, ::testing::Values("hip5", "hip6"),
                         [](const auto& test) { return test.param; });

TEST(Example, Runs) {
  const SimulatedRun run({COPYSIM_EXAMPLE});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.summary().transfers.at({Direction::d2h, Engine::sdma}).bytes, 48_MiB);
}

}  // namespace
}  // namespace copysim::testing
