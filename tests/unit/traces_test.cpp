#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "common/input_error.h"
#include "tests/support/command.h"
#include "traces/process_log.h"
#include "traces/timeline.h"
#include "traces/trace_reader.h"
#include "traces/trace_writer.h"

namespace copysim::traces {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using Json = nlohmann::json;

constexpr std::string_view header = R"({"type":"header","format":1,"model_version":1})"
                                    "\n";

Operation upload(Time start, Time end) {
  return {.id = EventId{2},
          .unit = "gpu0.sdma0",
          .direction = Direction::h2d,
          .engine = Engine::sdma,
          .bytes = 100_B,
          .call = EventId{1},
          .thread = ThreadId{1},
          .called = 1ns,
          .submitted = 3ns,
          .start = start,
          .end = end,
          .traffic = {{Access::read, "cpu0", 100_B, Place{AllocationId{4}, 8_B}, 100_B}},
          .links = {"pcie cpu0->gpu0"},
          .causes = {{EventId{9}, SignalId{3}}}};
}

std::string rewritten(const std::string& text) {
  const testing::ScratchFolder folder;
  std::string result;
  read_trace(folder.write("trace.jsonl", text),
             [&](const Event& event) { result += to_line(event); });
  return result;
}

TEST(Trace, RecordsSurviveWritingAndReading) {
  std::string text{header};
  text += to_line(upload(10ns, 20ns));
  text += to_line(Call{.name = "a \"name\"\n\\ é", .value = -5});
  EXPECT_EQ(rewritten(text), text);
}

TEST(Trace, TheReaderPassesOverWhatItDoesNotKnow) {
  EXPECT_EQ(rewritten(std::string{header} +
                      "\r\n{\"type\":\"new\"}\n{\"type\":\"exit\",\"at_ns\":7,\"new\":1}\r\n"),
            std::string{header} + "{\"type\":\"exit\",\"at_ns\":7}\n");
}

TEST(Trace, TheReaderNamesTheBadLine) {
  const auto refuses = [](const std::string& text, const std::string& message) {
    EXPECT_THAT([&] { rewritten(text); }, ::testing::ThrowsMessage<InputError>(HasSubstr(message)));
  };
  refuses("", "is empty");
  refuses(R"({"type":"exit"})", ":1: a trace starts with a header");
  refuses(R"({"type":"header","format":2})", "format 2 needs a later release");
  refuses(std::string{header} + "{\"type\":\n", ":2:");
  refuses(std::string{header} + R"({"type":"finding","kind":"odd"})", ":2: unknown value 'odd'");
}

TEST(Trace, ALastRecordThatWasCutShortIsLeftOut) {
  const std::string whole = std::string{header} + R"({"type":"exit","at_ns":5})" + '\n';
  EXPECT_EQ(rewritten(whole + R"({"type":"ca)"), rewritten(whole));
  EXPECT_EQ(rewritten("\xEF\xBB\xBF" + whole), rewritten(whole));
}

std::string lines_so_far(ProcessLogReader& reader) {
  std::string lines;
  reader.catch_up();
  while (const Event* event = reader.next()) lines += to_line(*event);
  return lines;
}

TEST(ProcessLog, IsReadWhileItIsWritten) {
  const testing::ScratchFolder folder;
  ProcessLog log(folder.path());
  ProcessLogReader reader(process_logs(folder.path()).at(0));
  EXPECT_EQ(lines_so_far(reader), "");

  Operation kernel{.kernel = KernelCost{.name = "k", .slices = {{.cycles = 0.1}}}};
  const std::string long_text(3 << 20, 'x');
  const auto expect_to_pass = [&](const auto& record) {
    log.append(RecordPacker{}.pack(record));
    EXPECT_TRUE(lines_so_far(reader) == to_line(record)) << record.type;
  };
  expect_to_pass(upload(10ns, never));
  expect_to_pass(kernel);
  expect_to_pass(Finding{.message = long_text});
  expect_to_pass(Call{.value = -5, .before = HostActivity{.polls = 3, .after = {EventId{1}}}});
  expect_to_pass(Call{});
}

TEST(ProcessLog, ARecordThatIsCutShortIsRefused) {
  const std::string packed{RecordPacker{}.pack(upload(10ns, 20ns))};
  for (std::size_t length = 0; length < packed.size(); ++length) {
    EXPECT_THROW(RecordUnpacker{}.unpack(packed.substr(0, length)), InputError);
  }
}

TEST(ProcessLog, RanksAndThenContentsDecideTheOrder) {
  const testing::ScratchFolder folder;
  for (const auto& [rank, program] : {std::pair{10U, "a"}, {9U, "z"}, {9U, "long"}}) {
    ProcessLog(folder.path(), rank).append(RecordPacker{}.pack(Process{program}));
  }
  std::vector<std::filesystem::path> logs = process_logs(folder.path());
  std::ranges::sort(logs, comes_first_in_trace);
  std::string order;
  for (const std::filesystem::path& log : logs) {
    order += std::get<Process>(*ProcessLogReader(log).next()).program;
  }
  EXPECT_EQ(order, "longza");
}

TEST(Summary, AddsUpTransfersAndProcesses) {
  SummaryBuilder builder;
  for (const Event& event : std::vector<Event>{
           Header{.machine = "m"}, Process{"a"}, upload(10ns, 30ns), Exit{100ns}, Process{"b"},
           upload(5ns, 45ns), Finding{FindingKind::advice, 0ns, "say \"hi\""}}) {
    builder.add(event);
  }
  const Json summary = Json::parse(to_json(builder.summary()));
  EXPECT_EQ(summary["simulated_ns"], 145);
  EXPECT_EQ(summary["transfers"], Json::parse(R"([{"direction": "h2d", "engine": "sdma", "count": 2,
            "bytes": 200, "busy_ns": 60, "host_ns": 4, "queued_ns": 9}])"));
  EXPECT_EQ(summary["findings"][0]["message"], "say \"hi\"");
  EXPECT_FALSE(builder.summary().failed());
}

TEST(Summary, TheCopyTimeCountsOverlapsOnceAndLeavesOutQueues) {
  SummaryBuilder builder;
  // Each upload is in its call from 1 to 3 ns.
  for (const Event& event :
       std::vector<Event>{Process{"a"}, upload(10ns, 30ns), upload(20ns, 40ns),
                          Call{.name = "hsa_amd_memory_unlock", .start = 35ns, .end = 50ns},
                          Call{.name = "hsa_amd_memory_pool_free", .start = 50ns, .end = 90ns},
                          Process{"b"}, upload(10ns, 15ns)}) {
    builder.add(event);
  }
  EXPECT_EQ(builder.summary().copy_time, 2ns + 40ns + 2ns + 5ns);
}

TEST(Timeline, OverlappingSlicesGetLanesOfTheirOwn) {
  std::ostringstream text;
  TimelineWriter timeline(text);
  timeline.add(Process{"</script>\"\xff"});
  for (const auto& [start, end] : {std::pair{10ns, 30ns}, {20ns, 40ns}, {30ns, 50ns}}) {
    timeline.add(upload(start, end));
  }
  timeline.finish();

  std::vector<std::string> tracks;
  const Json document = Json::parse(text.str());
  for (const Json& event : document["traceEvents"]) {
    if (event["name"] == "thread_name") tracks.push_back(event["args"]["name"]);
  }
  EXPECT_THAT(tracks, ::testing::ElementsAre("gpu0.sdma0", "pcie cpu0->gpu0", "gpu0.sdma0 (2)",
                                             "pcie cpu0->gpu0 (2)"));
}

}  // namespace
}  // namespace copysim::traces
