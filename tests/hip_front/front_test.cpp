#include <fstream>

#include "tests/end_to_end/scenario.h"
#include "traces/trace_reader.h"

namespace copysim::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;

/// "file:12", for the line that ends in that comment.
std::string line_of(const std::string& comment, const std::string& file = "front_calls.hip") {
  std::ifstream source(COPYSIM_FRONT_SOURCES "/" + file);
  int number = 1;
  for (std::string line; std::getline(source, line) && !line.ends_with(' ' + comment);) ++number;
  return file + ':' + std::to_string(number);
}

/// A trace in the program's own terms.
struct Account {
  struct Work {
    std::string call;
    std::string place;
    std::optional<std::uint64_t> stream;
    std::string kernel;
    Time took{};
  };

  explicit Account(const std::filesystem::path& trace) {
    traces::read_trace(trace, [this](const traces::Event& event) {
      std::visit([this](const auto& record) { add(record); }, event);
    });
  }

  void add(const traces::Site& site) {
    std::string place;
    if (!site.stack.empty()) {
      const traces::SourceLine& own = site.stack.front();
      place = own.line ? std::string{own.file} + ':' + std::to_string(*own.line)
                       : std::string{own.function};
    }
    sites[site.id] = {std::string{site.call}, place};
  }
  void add(const traces::HipCall& call) { note(calls, call); }
  void add(const traces::Operation& operation) {
    if (operation.work == traces::Work::barrier) return;
    note(operations, operation).kernel = operation.kernel ? operation.kernel->name : "";
  }
  void add(const traces::RangeStart& range) {
    open[range.id] = {std::string{range.name}, range.at};
  }
  void add(const traces::RangeEnd& range) {
    ranges[open.at(range.id).first] = range.at - open.at(range.id).second;
  }
  void add(const auto& /*other*/) {}

  Work& note(std::multimap<std::string, Work>& list, const auto& record) {
    Work work = sites[record.by.site];
    work.stream = record.by.stream;
    work.took = record.end - record.start;
    return list.emplace(work.call, work)->second;
  }

  static Words places(const std::multimap<std::string, Work>& list, const std::string& call) {
    Words all;
    for (auto [each, end] = list.equal_range(call); each != end; ++each) {
      all.push_back(each->second.place);
    }
    return all;
  }

  std::map<traces::SiteId, Work> sites;
  std::multimap<std::string, Work> calls;  ///< By name, as is the next.
  std::multimap<std::string, Work> operations;
  std::map<std::uint64_t, std::pair<std::string, Time>> open;
  std::map<std::string, Time> ranges;
};

/// The parameter is the HIP release.
struct HipFront : ::testing::TestWithParam<std::string> {
  void SetUp() override { COPYSIM_NEEDS(program, "HIP 6.3.3: set COPYSIM_HIP6_PREFIX"); }

  static Account account_of(const SimulatedRun& run) {
    EXPECT_EQ(run.status, 0) << run.err;
    return Account(run.result("trace.jsonl"));
  }

  std::string program = test_program("front_calls-" + GetParam());
};

TEST_P(HipFront, PutsWorkUnderItsCallLineAndStream) {
  for (const char* runtime : {"shim", "rocr"}) {
    const Account run = account_of(SimulatedRun({program}, {"--runtime", runtime}));
    EXPECT_THAT(Account::places(run.calls, "hipMalloc"), ElementsAre(line_of("allocation")));
    EXPECT_EQ(Account::places(run.operations, "hipMemcpy"), Words(4, line_of("wrapped")));
    EXPECT_THAT(Account::places(run.operations, "hipLaunchKernel"), Contains(line_of("launch")));
    EXPECT_THAT(Account::places(run.operations, "hipMemcpy2DAsync"), Contains(line_of("rows")));
    for (const auto& [call, stream] :
         std::map<std::string, std::uint64_t>{{"hipMemcpy", 0},
                                              {"hipMemsetAsync", 1},
                                              {"hipLaunchKernel", 2},
                                              {"hipMemcpy2DAsync", 2}}) {
      EXPECT_EQ(run.operations.find(call)->second.stream, stream) << call;
    }
    EXPECT_EQ(run.calls.count("hipStreamQuery"), 1) << "only the one that found its work done";
  }
}

TEST_P(HipFront, RecordsRangesAndPassesThemOn) {
  const SimulatedRun run({program});
  const Account account = account_of(run);
  const std::string pushed = "push all \"of\" it\n";
  ASSERT_THAT(run.out, ::testing::StartsWith(pushed));
  EXPECT_THAT(run.out, ::testing::EndsWith("stop 77\npop\n"));
  const double own_ns = std::stod(run.out.substr(pushed.size()));
  EXPECT_NEAR(FractionalTime{account.ranges.at("uploads")}.count(), own_ns, 100);
  EXPECT_GT(account.ranges.at("all \"of\" it"), account.ranges.at("uploads"));
}

TEST_P(HipFront, ReadsASeparateDebugFileAndOtherwiseNamesTheFunction) {
  const Command split({"sh", "-ec", R"(objcopy --only-keep-debug "$0" own.debug
      objcopy --strip-debug --add-gnu-debuglink=own.debug "$0" stripped)",
                       program});
  ASSERT_EQ(split.status, 0) << split.err;
  const auto launch = [&] {
    return Account::places(account_of(SimulatedRun({split.folder / "stripped"})).calls,
                           "hipLaunchKernel");
  };
  EXPECT_THAT(launch(), ElementsAre(line_of("launch")));

  std::ofstream(split.folder / "own.debug", std::ios::app) << "from another build";
  EXPECT_THAT(launch(), ElementsAre("main"));
}

TEST_P(HipFront, GivesAPythonScriptsLines) {
  const bool is_new = GetParam() == "hip6";
  const SimulatedRun run(
      {"python3", COPYSIM_FRONT_SOURCES "/upload.py",
       is_new ? COPYSIM_HIP6_PREFIX "/lib/libamdhip64.so.6" : "libamdhip64.so.5"});
  const std::string in_function = line_of("in a function", "upload.py");
  EXPECT_THAT(Account::places(account_of(run).calls, "hipMemcpy"),
              ElementsAre(in_function, in_function, line_of("at the top", "upload.py")));
  EXPECT_EQ(run.out, is_new ? "True\n" : "False\n");
}

TEST_P(HipFront, ACallThatNeedsWhatIsNotSimulatedIsAFinding) {
  expect_finding(SimulatedRun({program, "array"}), traces::FindingKind::unsupported,
                 {"hipMallocArray", line_of("array")});
}

/// The model stands in for the real devices, and so knows how long their kernel took.
TEST_P(HipFront, RecordsRealDevicesWithTheirKernels) {
  const SimulatedRun outer(
      {copysim_command(), "run", "--runtime", "device", "-o", "inner", "--", program},
      {"--runtime", "rocr"});
  const Account model = account_of(outer);
  const Account measured(outer.folder / "inner/trace.jsonl");
  EXPECT_EQ(Account::places(measured.operations, "hipMemcpy"), Words(4, line_of("wrapped")));
  EXPECT_EQ(measured.ranges.size(), 2);

  const auto kernel_in = [](const Account& account) {
    for (const auto& [call, work] : account.operations) {
      if (work.kernel.starts_with("add_one")) return work;
    }
    return Account::Work{};
  };
  EXPECT_EQ(kernel_in(measured).place, line_of("launch"));
  EXPECT_EQ(kernel_in(measured).stream, 2);
  EXPECT_NEAR(FractionalTime{kernel_in(measured).took} / kernel_in(model).took, 1, 0.02);
}

INSTANTIATE_TEST_SUITE_P(Releases, HipFront, ::testing::Values("hip5", "hip6"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace copysim::testing
