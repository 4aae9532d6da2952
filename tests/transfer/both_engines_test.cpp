// The bench checks the data of every copy, so a status of 0 means that it was right.
#include <gmock/gmock.h>

#include <set>

#include "bench_run.h"
#include "traces/trace_reader.h"

namespace copysim::testing {
namespace {

#define NEEDS_HCC() \
  COPYSIM_NEEDS(COPYSIM_HCC_MODULE, "COPYSIM_HCC_PREFIX and upstream/unpinned_copy_engine.h")

using Span = std::pair<Time, Time>;

/// What the trace shows of the engine's work. The bench's own copies have other sizes.
struct Activity {
  Activity(const Bench& bench, std::size_t copy_size) {
    traces::read_trace(bench.result("trace.jsonl"), [&](const traces::Event& event) {
      if (const auto* copy = std::get_if<traces::Operation>(&event)) {
        if (copy->bytes != Bytes{copy_size}) return;
        const bool by_cpu = copy->engine == traces::Engine::cpu;
        (by_cpu ? cpu : dma).emplace_back(copy->start, copy->end);
        if (by_cpu && copy->direction == traces::Direction::h2d) ++bar_writes;
      } else if (const auto* call = std::get_if<traces::Call>(&event)) {
        if (call->name == "hsa_amd_memory_lock") ++pins;
      }
    });
  }

  /// How many DMA copies ran while the CPU was copying.
  [[nodiscard]] long overlapped() const {
    return std::ranges::count_if(dma, [&](Span copy) {
      return std::ranges::any_of(
          cpu, [&](Span other) { return other.first < copy.second && copy.first < other.second; });
    });
  }

  std::vector<Span> cpu;
  std::vector<Span> dma;
  int bar_writes = 0;
  int pins = 0;
};

struct EachEngine : ::testing::TestWithParam<std::string> {
  void SetUp() override {
    if (GetParam() == "hcc") {
      NEEDS_HCC();
    }
  }

  static Bench bench(const std::string& arguments) {
    return Bench("engine --engine " + GetParam() + ' ' + arguments);
  }
};

/// A warm-up and a timed run.
constexpr int runs = 2;

TEST_P(EachEngine, GivesRightDataInEveryMode) {
  const Bench all =
      bench("--sizes 1,4097,65535,64K,1M,1048577 --buffers 1,2,3,4 --buffer-sizes 60000");
  ASSERT_EQ(all.status, 0) << all.err;
  std::set<std::string> operations;
  for (const Row& row : all.rows) operations.insert(row.at("operation"));
  EXPECT_THAT(operations,
              ::testing::IsSupersetOf({"direct_h2d", "staged_h2d", "pin_h2d", "best_h2d",
                                       "staged_d2h", "pin_d2h", "best_d2h", "staged_p2p"}));
  const Bench apart = bench(
      "--sizes 100,200K --buffer-sizes 64K --gpu 2 "
      "--set gpu.large_bar=false --set gpu.peer_access=false");
  EXPECT_EQ(apart.status, 0) << apart.err;
  EXPECT_GT(apart.us("staged_p2p", 200 * kib, {{"source", "2"}, {"destination", "1"}}), 0);
}

TEST_P(EachEngine, ChangesPathAtEachThreshold) {
  const auto path = [](const std::string& direction, std::size_t size) -> std::string {
    const Bench run = bench("--modes best --buffers 2 --directions " + direction + " --sizes " +
                            std::to_string(size));
    if (run.status != 0) return run.err;
    const Activity activity(run, size);
    return activity.bar_writes == runs ? "direct" : activity.pins == runs ? "pin" : "staged";
  };
  EXPECT_EQ(path("h2d", 64 * kib - 1), "direct");
  EXPECT_EQ(path("h2d", 64 * kib), "staged");
  EXPECT_EQ(path("h2d", 4 * mib), "staged");
  EXPECT_EQ(path("h2d", 4 * mib + 1), "pin");
  EXPECT_EQ(path("d2h", mib), "staged");
  EXPECT_EQ(path("d2h", mib + 1), "pin");
}

TEST_P(EachEngine, OverlapsCpuAndDmaOnlyWithASecondBuffer) {
  constexpr int chunks = 8;
  const auto overlapped = [](const std::string& direction, const std::string& buffers) {
    const Activity activity(bench("--modes staged --sizes 4M --buffer-sizes 512K --directions " +
                                  direction + " --buffers " + buffers),
                            512 * kib);
    EXPECT_EQ(activity.cpu.size(), runs * chunks);
    EXPECT_EQ(activity.dma.size(), runs * chunks);
    return activity.overlapped() / runs;
  };
  EXPECT_EQ(overlapped("h2d", "1"), 0);
  EXPECT_EQ(overlapped("d2h", "1"), 0);
  EXPECT_EQ(overlapped("h2d", "2"), chunks - 1);
  // HCC downloads in batches, and the CPU waits for the first of each.
  EXPECT_EQ(overlapped("d2h", "2"), GetParam() == "hcc" ? chunks / 2 : chunks - 1);
}

TEST_P(EachEngine, RanksTheModesAsHardwareDoes) {
  const Bench run = bench("costs --sizes 1K,1M --buffer-sizes 256K");
  EXPECT_LT(run.us("direct_h2d", kib), run.us("staged_h2d", kib));
  EXPECT_LT(run.us("staged_h2d", kib), run.us("pin_h2d", kib));
  for (const char* operation : {"staged_h2d", "staged_d2h", "staged_p2p"}) {
    EXPECT_LT(run.us(operation, mib, {{"buffers", "2"}}),
              run.us(operation, mib, {{"buffers", "1"}}));
  }
  EXPECT_NEAR(run.value("gb_per_s", "cpu_read_bar", mib), 0.4, 0.04);
}

INSTANTIATE_TEST_SUITE_P(Transfer, EachEngine, ::testing::Values("copysim", "hcc"),
                         [](const auto& each) { return each.param; });

void expect_ours_to_keep_up(const Bench& run) {
  ASSERT_EQ(run.status, 0) << run.err;
  ASSERT_FALSE(run.rows.empty());
  for (const Row& hcc : run.rows) {
    if (hcc.at("engine") != "hcc") continue;
    const std::string& operation = hcc.at("operation");
    const std::size_t size = std::stoul(hcc.at("bytes"));
    const double theirs = std::stod(hcc.at("us"));
    const double ours =
        run.us(operation, size, {{"engine", "copysim"}, {"buffers", hcc.at("buffers")}});
    // From 1 MiB, HCC's copies go to a blit kernel, which starts sooner than mi50's SDMA engine.
    const double sdma_start_us = size >= mib ? 3 : 0;
    EXPECT_LE(ours, std::max(theirs * 1.02, theirs + 1) + sdma_start_us)
        << operation << ' ' << size;
  }
}

TEST(BothEngines, OursKeepsUpAndWinsLargeStagedDownloadsAndPeerCopies) {
  NEEDS_HCC();
  const Bench run("engine --engine copysim,hcc --sizes 1,1K,64K,256K,1M,4M,16M");
  expect_ours_to_keep_up(run);
  for (const char* operation : {"staged_d2h", "staged_p2p"}) {
    EXPECT_LT(run.us(operation, 16 * mib, {{"engine", "copysim"}, {"buffers", "2"}}),
              0.95 * run.us(operation, 16 * mib, {{"engine", "hcc"}, {"buffers", "2"}}));
  }
}

TEST(BothEngines, OursKeepsUpWhenTheLastChunkIsShort) {
  NEEDS_HCC();
  expect_ours_to_keep_up(
      Bench("engine --engine copysim,hcc --modes staged --buffer-sizes 1M --sizes 1025K,1300K"));
}

}  // namespace
}  // namespace copysim::testing
