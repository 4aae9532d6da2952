#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "bench_run.h"

namespace copysim::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

/// PCIe 4 x16: 16 lanes of 16 GT/s, encoded 128b/130b.
constexpr double wire_gb_per_s = 16 * 16 * 128.0 / 130 / 8;

TEST(Bench, ReportsTheTopology) {
  const Bench bench(
      "topology --set gpu.count=3 --set xgmi.links=[[0,1,1]] "
      "--set gpu.large_bar=false --set gpu.peer_access=false");
  ASSERT_EQ(bench.status, 0) << bench.err;
  EXPECT_THAT(bench.out, ContainsRegex("Device: 3,  AMD Instinct MI50,  gfx906"));
  EXPECT_THAT(bench.out, ContainsRegex("\n +1 +pcie +N/A +xgmi +N/A\n"));

  const auto json = nlohmann::json::parse(read_file(bench.result("bench.json")));
  EXPECT_EQ(json["devices"][1]["large_bar"], false);
  EXPECT_EQ(json["devices"][1]["pools"][0]["bytes"], 32768 * mib);
  std::map<std::pair<int, int>, std::string> peers;
  for (const auto& link : json["links"])
    peers[{link["source"], link["destination"]}] = link["peers"];
  EXPECT_EQ((peers[{0, 1}]), "one_way");
  EXPECT_EQ((peers[{1, 2}]), "both_ways");
  EXPECT_EQ((peers[{1, 3}]), "none");
}

TEST(Bench, MatricesLeaveOutMissingPaths) {
  const Bench bench("matrix --sizes 64K --set gpu.peer_access=false");
  ASSERT_EQ(bench.status, 0) << bench.err;
  EXPECT_THAT(bench.out, ContainsRegex("Unidirectional copy peak bandwidth GB/s\n\n +D/D +0 +1 +2\n"
                                       " +0 +N/A +[0-9.]+ +[0-9.]+\n +1 +[0-9.]+ +[0-9.]+ +N/A\n"));
  const Bench only_xgmi("matrix --sizes 64K --link xgmi --set xgmi.links=[[0,1,1]]");
  ASSERT_EQ(only_xgmi.rows.size(), 3) << "each way, and both";
  for (const Row& row : only_xgmi.rows) EXPECT_EQ(row.at("link"), "xgmi");
}

TEST(Bench, SweepsFrom1KibTo512MibUpToTheSpeedOfTheLink) {
  const Bench bench("sweep -s 0 -d 1");
  ASSERT_EQ(bench.status, 0) << bench.err;
  EXPECT_THAT(bench.out, HasSubstr("Data Size      Avg Time(us)   Avg BW(GB/s)   Min Time(us)   "
                                   "Peak BW(GB/s)\n1 KB           "));
  EXPECT_EQ(bench.rows.size(), 2 * 20);
  const double one_way = bench.value("gb_per_s", "copy", 512 * mib, {{"timer", "device"}});
  const double both_ways = bench.value("gb_per_s", "copy_both_ways", 512 * mib);
  EXPECT_THAT(one_way / wire_gb_per_s, ::testing::DoubleNear(0.9, 0.05));
  EXPECT_THAT(both_ways / one_way, ::testing::DoubleNear(1.85, 0.15));
}

TEST(Bench, CostsGiveBackTheMachinesValues) {
  const Bench bench(
      "costs --sizes 4K,256K --set host.clock_read_ns=1 --set host.call_ns=40 "
      "--set host.submit_ns=3000 --set host.allocate_ns=7000 --set host.pin_ns=9000 "
      "--set host.pin_page_ns=1000 --set host.unpin_ns=5000 --set host.unpin_page_ns=500 "
      "--set host.wake_spinning_ns=300 --set host.wake_sleeping_ns=20300 "
      "--set rocm.release=5.5 --set host.read_share=0.5 --set host.cache_kib=2048 "
      "--set host.bar_flush_ns=2000 "
      "--set host.bar_write_gb_per_s=5 --set host.cached_copy_gb_per_s=20");
  EXPECT_NEAR(bench.us("call", 0), 0.04, 0.001);
  EXPECT_NEAR(bench.us("submit_only", 4 * kib), 3, 0.1);
  EXPECT_NEAR(bench.us("allocate_device", 0), 7, 0.1);
  EXPECT_NEAR(bench.us("pin", 256 * kib), 9 + 64 * 1.0, 0.1);
  EXPECT_NEAR(bench.us("unpin", 256 * kib), 5 + 64 * 0.5, 0.1);
  EXPECT_NEAR(bench.us("wake_sleeping", 0) - bench.us("wake_spinning", 0), 20, 0.1);
  EXPECT_NEAR(bench.us("first_pin", 256 * kib), 9 + 64 * 1.0, 0.1);
  // The stores, the source's share of a cached copy, and the flush.
  EXPECT_NEAR(bench.us("cpu_write_bar", 256 * kib), 262.144 / 5 + 0.5 * 262.144 / 20 + 2, 0.5);
  EXPECT_NEAR(bench.value("gb_per_s", "cpu_copy_to_pinned", 256 * kib), 20, 0.05);
  EXPECT_GT(bench.us("dma_h2d_4_queued", 256 * kib), 4 * 256 * kib / wire_gb_per_s / 1000);
  EXPECT_LT(bench.us("dma_h2d_4_queued", 256 * kib), 4 * bench.us("dma_h2d", 256 * kib));
}

TEST(Bench, CsvAndJsonHoldTheSameRowsOnEveryRun) {
  const std::string arguments = "--sizes 100,8K --repeats 2 --buffer-sizes 1K,4K";
  const Bench bench(arguments, {"HSA_ENABLE_SDMA=0"});
  ASSERT_EQ(bench.status, 0) << bench.err;
  EXPECT_EQ(bench.rows, Bench(arguments, {"HSA_ENABLE_SDMA=0"}).rows);
  const auto json = nlohmann::json::parse(read_file(bench.result("bench.json")));
  EXPECT_EQ(json["format"], 1);
  ASSERT_EQ(json["measurements"].size(), bench.rows.size());
  for (std::size_t index = 0; index < bench.rows.size(); ++index) {
    const Row& row = bench.rows[index];
    const auto& twin = json["measurements"][index];
    EXPECT_EQ(twin.size(), row.size());
    EXPECT_EQ(twin["operation"], row.at("operation"));
    EXPECT_EQ(twin["us"], std::stod(row.at("us")));
    EXPECT_EQ(row.at("sdma"), "false");
    EXPECT_EQ(row.at("repeats"), "2");
  }
}

TEST(Bench, RefusesBadInputAndKeepsEarlierResults) {
  const std::map<std::string, std::string> complaints{
      {"--buffers 0", "'0' is not a number of buffers from 1 to 4"},
      {"--buffer-sizes 0", "--buffer-sizes: '0' is not a size"},
      {"--sizes 5G", "--sizes: '5G' is not a size"},
      {"--sizes 17179869185G", "is not a size"},
      {"--repeats -1", "'-1' is not a number"},
      {"--modes fast", "'fast' is not one of best, pin, staged, direct"},
      {"--modes direct --set gpu.large_bar=false", "direct mode needs a large BAR"},
      {"--directions p2p --set gpu.count=1", "two GPUs"},
      {"--gpu 0", "device 0 is not a GPU"},
      {"-s 7", "there is no device 7"},
      {"-s 1 -d 2 --set gpu.peer_access=false", "no GPU can copy"},
      {"--json missing/rows.json", "cannot write missing/rows.json"}};
  const ScratchFolder folder;
  const std::string earlier = folder.write("rows.csv", "format,operation,engine,timer,");
  const std::string keeping = " --csv " + earlier;
  for (const auto& [arguments, complaint] : complaints) {
    const Bench bench(arguments + keeping);
    EXPECT_EQ(bench.status, 2) << arguments;
    EXPECT_THAT(bench.err, HasSubstr(complaint));
    EXPECT_EQ(bench.out, "") << arguments;
    EXPECT_EQ(read_file(earlier), "format,operation,engine,timer,");
  }
}

TEST(Bench, SaysWhatHccLacks) {
  const ScratchFolder folder;
  std::filesystem::create_directory(folder / "bin");
  std::filesystem::copy(copysim_command(), folder / "bin");
  const Command bench({folder / "bin/copysim", "bench", "--engine", "hcc"});
  EXPECT_EQ(bench.status, 2);
  EXPECT_THAT(bench.err, HasSubstr("COPYSIM_HCC_PREFIX"));
}

SimulatedRun with_fault(const std::string& fault, const std::string& arguments) {
  const std::string script = R"(LD_PRELOAD="$0:$LD_PRELOAD" exec "$1" )" + arguments;
  return SimulatedRun({"sh", "-c", script, COPYSIM_FAULTS_MODULE, COPYSIM_BENCH_PROGRAM}, {},
                      {fault});
}

TEST(Bench, NoticesOneMissingByte) {
  const SimulatedRun run = with_fault("SHORTEN_COPIES_OF=1000",
                                      "engine --modes staged --buffer-sizes 1000 --sizes 1500");
  EXPECT_EQ(run.status, 3);
  EXPECT_THAT(run.err,
              HasSubstr("staged_h2d of 1500 bytes to device 1 gave wrong data at byte 999"));
}

TEST(Bench, EndsAfterAnyFailedSubmission) {
  // One way: two runs and a read back. Both ways: a fill, two runs of two, and a read back.
  for (int failing = 1; failing <= 3 + 6; ++failing) {
    const SimulatedRun run = with_fault("REFUSE_COPY=" + std::to_string(failing),
                                        "sweep -s 0 -d 1 --sizes 1K --repeats 1");
    EXPECT_EQ(run.status, 2) << failing;
    EXPECT_THAT(run.err, HasSubstr("cannot submit a copy"));
  }
}

}  // namespace
}  // namespace copysim::testing
