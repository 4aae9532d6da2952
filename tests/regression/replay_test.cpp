#include <filesystem>

#include "tests/regression/runs.h"
#include "traces/trace_reader.h"
#include "traces/trace_writer.h"

namespace copysim::testing {
namespace {

void expect_same_times(const Produced& run, const Produced& again) {
  for (const char* key :
       {"simulated_ns", "transfers", "kernels", "pinning", "copies", "overlap_ns"}) {
    EXPECT_EQ(again.json("summary.json")[key], run.json("summary.json")[key]) << key;
  }
}

struct Recorded {
  std::string name;
  Words program;
  Words options;
};

struct EachProgram : ::testing::TestWithParam<Recorded> {};

TEST_P(EachProgram, ReplaysExactlyHereAndCloselyElsewhere) {
  const auto& [name, program, options] = GetParam();
  const Produced run = record(program, options);
  expect_same_times(run, replay(run.path));

  for (const Words& machine :
       {Words{"--set=host_link.lanes=4", "--set=host.pin_page_ns=30", "--set=gpu.clock_mhz=900"},
        Words{"--set=host.call_ns=200", "--set=host.submit_ns=4000", "--set=host_link.generation=5",
              "--set=host.cache_kib=512"},
        Words{"--machine=mi210", "--set=gpu.count=2", "--set=xgmi.links=[[0,1,1]]",
              "--set=host.sockets=1"}}) {
    const double truth = record(program, joined(options, machine)).total_ns();
    EXPECT_NEAR(replay(run.path, machine).total_ns(), truth, 0.02 * truth) << machine.front();
  }
}

INSTANTIATE_TEST_SUITE_P(
    Replay, EachProgram,
    ::testing::Values(Recorded{"chain", workload({"chain"})},
                      Recorded{"rocr", workload({"both-ways", "1"}), {"--runtime=rocr"}},
                      Recorded{"threads", workload({"threads"})},
                      Recorded{"engine", workload({"engine"})},
                      Recorded{"full_ring", workload({"queued", "9000", "4096"})},
                      Recorded{"hip", {COPYSIM_EXAMPLES "/pipeline"}}),
    [](const auto& each) { return each.param.name; });

template <class... Records>
Words lines_of(const std::string& run) {
  Words lines;
  traces::read_trace(run + "/trace.jsonl", [&](const traces::Event& event) {
    if ((std::holds_alternative<Records>(event) || ...)) lines.push_back(traces::to_line(event));
  });
  return lines;
}

TEST(Replay, CarriesSitesAndHipCallsWithTheirNewTimes) {
  const Words program{COPYSIM_EXAMPLES "/pipeline"};
  const Produced run = record(program);
  const Produced again = replay(run.path);
  ASSERT_FALSE(lines_of<traces::HipCall>(run.path).empty());
  EXPECT_EQ(lines_of<traces::Site>(again.path), lines_of<traces::Site>(run.path));
  EXPECT_EQ(lines_of<traces::HipCall>(again.path), lines_of<traces::HipCall>(run.path));

  const Words narrow{"--set=host_link.lanes=4"};
  const Produced truth = record(program, narrow);
  const Words real = lines_of<traces::HipCall>(truth.path);
  const Words replayed = lines_of<traces::HipCall>(replay(run.path, narrow).path);
  ASSERT_EQ(replayed.size(), real.size());
  for (std::size_t call = 0; call < real.size(); ++call) {
    for (const char* key : {"start_ns", "end_ns"}) {
      EXPECT_NEAR(nlohmann::json::parse(replayed[call])[key],
                  nlohmann::json::parse(real[call])[key], 0.02 * truth.total_ns());
    }
  }
}

TEST(Replay, KeepsRangesAroundTheirCallsAndSaysWhatWasUnrepeatable) {
  const Produced run = record(workload({"blocking", "3", "1048576"}));
  const auto last_wait = [](const std::string& folder) {
    return nlohmann::json::parse(lines_of<traces::Wait>(folder).back());
  };
  const nlohmann::json wait = last_wait(run.path);
  const auto thread = wait["thread"].get<traces::ThreadId>();
  std::string trace = read_file(run.path + "/trace.jsonl");
  trace.insert(
      trace.find(R"({"type":"exit")"),
      traces::to_line(
          traces::RangeStart{1, thread, "last", Time{wait["start_ns"].get<Time::rep>()}}) +
          traces::to_line(traces::RangeEnd{1, thread, Time{wait["end_ns"].get<Time::rep>()}}) +
          traces::to_line(traces::Unrepeatable{.reason = "a reason"}));
  const ScratchFolder folder;
  const Produced narrow = replay(folder.write("ranged.jsonl", trace), {"--set=host_link.lanes=4"});
  const Words ends = lines_of<traces::RangeStart, traces::RangeEnd>(narrow.path);
  ASSERT_EQ(ends.size(), 2);
  EXPECT_NE(last_wait(narrow.path)["end_ns"], wait["end_ns"]);
  EXPECT_EQ(nlohmann::json::parse(ends[0])["name"], "last");
  EXPECT_EQ(nlohmann::json::parse(ends[0])["at_ns"], last_wait(narrow.path)["start_ns"]);
  EXPECT_EQ(nlohmann::json::parse(ends[1])["at_ns"], last_wait(narrow.path)["end_ns"]);
  EXPECT_EQ(lines_of<traces::Unrepeatable>(narrow.path).size(), 1);
}

TEST(Replay, TakesSeveralProcessesAndItsOwnResults) {
  const std::string program = test_program("copy_workloads");
  const Produced run = record({"sh", "-c", "\"$0\" chain && \"$0\" both-ways 1", program});
  const Produced again = replay(run.path);
  EXPECT_EQ(again.results().summary.processes, 2);
  expect_same_times(run, replay(again.path));
}

TEST(Replay, PlansPageableCopiesAsTheEngineWould) {
  const Produced run = record(workload({"engine"}));
  for (const auto& [direct, uploads, downloads] : {std::array<std::string, 3>{"0", "0", "0"},
                                                   {"0", "9999999", "9999999"},
                                                   {"1000000", "2000000", "100000"}}) {
    const Produced truth = record(workload({"engine", "2", "4194304", direct, uploads, downloads}));
    const Produced planned = replay(run.path, {"--direct-below", direct, "--pin-uploads-above",
                                               uploads, "--pin-downloads-above", downloads});
    EXPECT_NEAR(planned.total_ns(), truth.total_ns(), 0.02 * truth.total_ns()) << uploads;
    for (const char* key : {"count", "bytes"}) {
      EXPECT_EQ(planned.json("summary.json")["pinning"][key],
                truth.json("summary.json")["pinning"][key]);
    }
  }

  // What the program's own buffers cost to allocate stays in the trace, so this compares the
  // copies.
  const auto copying = [](const Produced& each) {
    return each.total_ns() -
           static_cast<double>(
               each.results().profile->threads[traces::Activity::allocating].count());
  };
  const Produced truth = record(workload({"engine", "3", "262144"}));
  const Produced planned = replay(run.path, {"--buffers", "3", "--buffer-size", "256K"});
  EXPECT_NEAR(copying(planned), copying(truth), 0.02 * copying(truth));
  EXPECT_EQ(planned.json("summary.json")["transfers"][0]["count"],
            truth.json("summary.json")["transfers"][0]["count"]);
}

TEST(Replay, TimesATraceFromADevice) {
  const Words program = workload({"blocking", "20", "1048576"});
  const Produced outer =
      record(joined({copysim_command(), "run", "--runtime=device", "-o", "inner", "--"}, program),
             {"--runtime=rocr"});
  // A device's trace does not say whether the program itself asked for timestamps.
  const Words narrow{"--set=host_link.lanes=4", "--set=sdma.timestamp_ns=0"};
  const auto wire = [](const Produced& each) {
    return each.json("summary.json")["transfers"][0]["busy_ns"];
  };
  EXPECT_EQ(wire(replay(outer.folder / "inner", narrow)), wire(record(program, narrow)));
}

TEST(Replay, TheReferenceTracesKeepTheirTimes) {
  for (const char* name : {"pipeline", "engine", "threads"}) {
    const Copysim check({"check", reference(name), replay(reference(name)).path, "--tolerance=0",
                         "--tolerance=count=0", "--tolerance=bytes=0", "--tolerance=busy=0"});
    EXPECT_EQ(check.status, 0) << check.out << check.err
                               << "scripts/update-references records them again";
    EXPECT_THAT(check.out, Not(HasSubstr("better")));
  }
}

TEST(Replay, OpensATraceOfTheFirstRelease) {
  const traces::Summary old = traces::read_results(reference("first-release")).summary;
  const Produced again = replay(reference("first-release"));
  EXPECT_THAT(again.err, HasSubstr("from model version 1"));
  EXPECT_NEAR(again.total_ns(), old.simulated.count(), 0.02 * old.simulated.count());
  for (const auto& [key, totals] : old.transfers) {
    EXPECT_EQ(again.results().summary.transfers.at(key).bytes, totals.bytes);
  }
}

TEST(Replay, ReadsATruncatedTraceAndRefusesABadOne) {
  const std::string whole = read_file(reference("engine") + "/trace.jsonl");
  const ScratchFolder folder;
  const Produced cut =
      replay(folder.write("cut.jsonl", whole.substr(0, whole.find('\n', whole.size() / 2) - 3)));
  EXPECT_THAT(cut.err, HasSubstr("is truncated"));
  EXPECT_GT(cut.total_ns(), 0);
  EXPECT_LT(cut.total_ns(), traces::read_results(reference("engine")).summary.simulated.count());

  const auto refuses = [&](const std::string& from, const std::string& to,
                           const std::string& phrase) {
    const std::size_t at = whole.find(from);
    const std::string line =
        std::to_string(std::count(whole.begin(), whole.begin() + at, '\n') + 1);
    expect_refusal(
        {"replay", folder.write("bad.jsonl", std::string{whole}.replace(at, from.size(), to))},
        "bad.jsonl:" + line + ": " + phrase);
  };
  refuses(R"("format":1)", R"("format":2)", "format 2 needs a later release");
  refuses(R"("type":"wait")", R"("type"; "wait")", "");
  refuses(R"("type":"call","id":3,)", R"("type":"call","id":1,)",
          "an earlier record has the same id");
  refuses(R"("start_ns":)", R"("start_ns":-)", "its times are impossible");
}

TEST(Replay, RefusesWhatTheMachineCannotDoAndKeepsItsInput) {
  expect_refusal({"replay", reference("threads"), "--set=gpu.count=1"}, "the trace uses gpu1");
  expect_refusal({"replay", reference("engine"), "--set=gpu.large_bar=false"},
                 "copies through the BAR");
  EXPECT_EQ(replay(reference("engine"), {"--set=gpu.large_bar=false", "--replan"}).status, 0);
  expect_refusal({"replay", reference("engine"), "-m", "rpi3"}, "VideoCore");
  const Produced run = replay(reference("engine"));
  expect_refusal({"replay", run.path, "-o", run.path}, "would replace");
}

TEST(TimingOnly, KeepsTheTimesAndSaysThatTheDataIsNotValid) {
  const Produced run = record(workload({"engine"}), {"--timing-only"});
  expect_same_times(record(workload({"engine"})), run);
  EXPECT_EQ(run.json("summary.json")["data_valid"], false);
  EXPECT_THAT(run.err, HasSubstr("the data is not valid"));
  const Produced huge = record(workload({"blocking", "1024", "17179869184"}), {"--timing-only"});
  EXPECT_EQ(huge.results().summary.transfers.begin()->second.bytes, 16_GiB * 1024);
}

}  // namespace
}  // namespace copysim::testing
