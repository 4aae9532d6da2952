// Real HIP programs, whose own clocks say what the profile must show.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/support/command.h"

namespace copysim::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using Document = nlohmann::json;

struct Profiled : SimulatedRun {
  Profiled(const std::string& program, const std::string& scenario, const std::string& argument,
           const Words& options)
      : SimulatedRun({program, scenario, argument}, options),
        json(Document::parse(read_file(result("summary.json")))) {
    EXPECT_EQ(status, 0) << err;
    std::istringstream(out) >> line >> bytes >> measured_ns;
  }

  /// The site of the line that the program marked.
  [[nodiscard]] Document site() const {
    for (const Document& each : json["sites"]) {
      if (each["line"] == line) return each;
    }
    throw std::runtime_error("no site for the marked line:\n" + err);
  }

  /// What follows the title and the headings.
  [[nodiscard]] std::string first_row() const {
    const std::size_t start = err.find('\n', err.find("gain if free")) + 1;
    return err.substr(start, err.find('\n', start) - start);
  }

  [[nodiscard]] std::string path() const { return result(""); }

  Document json;
  int line = 0;
  std::uint64_t bytes = 0;
  double measured_ns = 0;
};

struct HipProfile : ::testing::TestWithParam<std::string> {
  void SetUp() override { COPYSIM_NEEDS(program(), "that release of HIP"); }

  static std::string program() { return test_program("profiled-" + GetParam()); }
  static Profiled run(const std::string& scenario, const std::string& argument = "",
                      const Words& options = {}) {
    return {program(), scenario, argument, options};
  }

  static void expect_to_lead(const std::string& scenario, int calls, const std::string& path,
                             const Words& options = {}) {
    SCOPED_TRACE(scenario);
    const Profiled profiled = run(scenario, "", options);
    const Document site = profiled.site();
    EXPECT_EQ(site, profiled.json["sites"][0]);
    EXPECT_EQ(site["count"], calls);
    EXPECT_EQ(site["bytes"], profiled.bytes);
    EXPECT_NEAR(site["elapsed_ns"], profiled.measured_ns, 0.02 * profiled.measured_ns);

    const std::string row = profiled.first_row();
    EXPECT_THAT(row, ::testing::StartsWith("profiled.hip:" + std::to_string(profiled.line) + ' '));
    EXPECT_THAT(row, HasSubstr("  " + path + "  "));
    // The gain's number and unit follow the rate.
    std::istringstream cells(row);
    const Words words{std::istream_iterator<std::string>(cells), {}};
    const double rate = static_cast<double>(profiled.bytes) / profiled.measured_ns;
    EXPECT_NEAR(std::stod(words.at(words.size() - 3)), rate, 0.02 * rate) << row;
  }

  static void expect_real_gain(const std::string& scenario) {
    const Profiled with = run(scenario);
    const double gain = with.json["simulated_ns"].get<double>() -
                        run(scenario, "without").json["simulated_ns"].get<double>();
    EXPECT_NEAR(with.site()["exposed_ns"], gain, 0.02 * with.measured_ns) << scenario;
  }
};

TEST_P(HipProfile, LeadsWithPageableCopies) {
  expect_to_lead("threshold", 300, "h2d sdma, pageable, staged");
  expect_to_lead("download", 100, "d2h sdma, pageable, staged");
  expect_to_lead("pageable", 4, "h2d sdma, pageable, pinned in place");
}

TEST_P(HipProfile, LeadsWithSmallCopiesAndReadsThroughTheBar) {
  expect_to_lead("small", 1000, "h2d sdma, pinned");
  expect_to_lead("odd_pitch", 1, "h2d sdma, pinned, 1,000 pieces a call");
  expect_to_lead("bar", 1, "d2h cpu, through the BAR");
}

TEST_P(HipProfile, LeadsWithCopiesOnTwoStreams) {
  expect_to_lead("one_way", 2, "h2d sdma, pinned");
  expect_to_lead("both_ways", 2, "h2d+d2h sdma, pinned");
  expect_to_lead("pageable_streams", 2, "h2d sdma, pageable, pinned in place");
}

TEST_P(HipProfile, ACopyThroughTheHostCountsItsBytesOnce) {
  expect_to_lead("peer", 1, "p2p sdma, through the host", {"--set", "gpu.peer_access=false"});
}

TEST_P(HipProfile, TheGainOfSerialCopiesIsThatOfRemovingThem) {
  for (const char* scenario : {"small", "pageable", "behind_kernel", "polled", "thread"}) {
    expect_real_gain(scenario);
  }
}

TEST_P(HipProfile, TheGainOfOverlappedCopiesIsThatOfRemovingThem) {
  for (const char* scenario :
       {"hidden", "partly_hidden", "pipeline", "rival", "many_beside_kernel"}) {
    expect_real_gain(scenario);
  }
}

TEST_P(HipProfile, WaitingForAKernelIsNotACopysTime) {
  const double alone = run("thread").measured_ns / 4;  // 64 MiB, against 16.
  EXPECT_NEAR(run("behind_kernel").site()["elapsed_ns"], alone, 0.05 * alone);
}

TEST_P(HipProfile, AFillIsCalledAFill) {
  const Profiled fill = run("fill");
  EXPECT_EQ(fill.site()["bytes"], fill.bytes);
  EXPECT_THAT(fill.first_row(), HasSubstr("fill blit"));
  EXPECT_THAT(fill.err, Not(ContainsRegex("h2d|d2d")));
}

TEST_P(HipProfile, AKernelsBytesAcrossALinkAreCountedButNotItsTime) {
  const Profiled reads = run("zero_copy");
  EXPECT_THAT(reads.err, ContainsRegex("\nh2d +kernel +1 +4.00 MiB"));
  EXPECT_EQ(reads.site()["bytes"], reads.bytes);
  EXPECT_NEAR(reads.site()["elapsed_ns"], reads.measured_ns, 0.05 * reads.measured_ns);

  const Profiled flag = run("flag");
  EXPECT_EQ(flag.site()["bytes"], 4);
  EXPECT_EQ(flag.site()["elapsed_ns"], 0);
  EXPECT_EQ(flag.json["copy_time_ns"], run("nothing").json["copy_time_ns"]);
}

TEST_P(HipProfile, ARangeKeepsSetUpOutOfTheGate) {
  const Profiled usual = run("ranges");
  const std::string baseline = usual.folder / "baseline.json";
  ASSERT_EQ(Copysim({"check", "--update", baseline, usual.path()}).status, 0);
  EXPECT_EQ(usual.json["ranges"][0]["count"], 3);
  EXPECT_EQ(usual.json["ranges"][0]["sites"][0]["bytes"], usual.bytes);

  const Profiled slow_setup = run("ranges", "slow_setup");
  EXPECT_EQ(Copysim({"check", baseline, slow_setup.path()}).status, 1);
  EXPECT_EQ(Copysim({"check", baseline, slow_setup.path(), "--range", "step"}).status, 0);

  const Profiled slow_step = run("ranges", "slow_step");
  const Copysim check({"check", baseline, slow_step.path(), "--range", "step"});
  EXPECT_EQ(check.status, 1);
  EXPECT_THAT(check.out, HasSubstr("regression in range 'step'"));
  EXPECT_THAT(check.out, HasSubstr("slower line: profiled.hip:" + std::to_string(usual.line)));

  const Copysim misspelt({"check", baseline, usual.path(), "--range", "stop"});
  EXPECT_EQ(misspelt.status, 2);
  EXPECT_THAT(misspelt.err, HasSubstr("it has 'step'"));
}

TEST_P(HipProfile, TheCriticalPathHasTheKernelThatHidesACopy) {
  const Profiled hidden = run("hidden");
  const Document longest = hidden.json["critical_path"][0];
  EXPECT_EQ(longest["call"], "hipLaunchKernel");
  EXPECT_NEAR(longest["time_ns"], hidden.measured_ns, 0.05 * hidden.measured_ns);

  ASSERT_EQ(Copysim({"report", hidden.path()}).status, 0);
  const std::string page = read_file(hidden.result("report.html"));
  EXPECT_THAT(page, HasSubstr("<td>profiled.hip:" + std::to_string(hidden.line) + "</td>"));
  EXPECT_THAT(page, HasSubstr("<td>hipLaunchKernel</td>"));
}

// Perfetto's importer sorts by start alone, and drops a slice that crosses the end of an open one.
TEST_P(HipProfile, TheTimelineNestsCallsAndHasStreamsAndRanges) {
  const Document timeline =
      Document::parse(read_file(run("ranges", "slow_step").result("timeline.json")));
  const auto ns = [](const Document& us) { return std::llround(us.get<double>() * 1000); };
  std::map<int, std::string> tracks;
  std::multimap<std::int64_t, Document> slices;
  for (const Document& event : timeline["traceEvents"]) {
    if (event["name"] == "thread_name") tracks[event["tid"]] = event["args"]["name"];
    if (event["ph"] == "X") slices.emplace(ns(event["ts"]), event);
  }
  std::map<int, std::vector<std::int64_t>> open;
  std::map<std::string, int> counts;
  for (const auto& [start, slice] : slices) {
    std::vector<std::int64_t>& ends = open[slice["tid"]];
    while (!ends.empty() && ends.back() <= start) ends.pop_back();
    const std::int64_t end = start + ns(slice["dur"]);
    EXPECT_TRUE(ends.empty() || end <= ends.back()) << slice;
    ends.push_back(end);
    ++counts[tracks[slice["tid"]] + ": " + slice["name"].get<std::string>()];
  }
  EXPECT_EQ(counts["program thread 1: hipMemcpy"], 4);
  EXPECT_EQ(counts["null stream: copy h2d"], 4);
  EXPECT_EQ(counts["ranges of thread 1: step"], 3);
}

INSTANTIATE_TEST_SUITE_P(Releases, HipProfile, ::testing::Values("hip5", "hip6"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace copysim::testing
