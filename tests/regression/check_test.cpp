#include "tests/regression/runs.h"

namespace copysim::testing {
namespace {

TEST(Check, ExplainsAnUploadThatWasSplitAndPassesOneThatWasNot) {
  const Produced whole = record(pattern({"pieces", "1"}));
  const Produced again = record(pattern({"pieces", "1"}));
  EXPECT_EQ(Copysim({"check", whole.path + "/summary.json", again.path, "--tolerance", "0"}).status,
            0);

  const Produced split = record(pattern({"pieces", "512"}));
  const Copysim check({"check", whole.path, split.path, "--name", "a<b|c", "--junit", "j",
                       "--markdown", "m", "--benchmark-json", "b"});
  EXPECT_EQ(check.status, 1);
  EXPECT_THAT(
      check.out,
      ContainsRegex(
          "more, smaller copies: 512 h2d copies of 16.00 KiB .* replace 1 h2d copy of 8.00 MiB"));
  EXPECT_THAT(check.out, ContainsRegex("bytes +8.00 MiB +8.00 MiB +none +- +-"));
  EXPECT_THAT(read_file(check.folder / "j"),
              HasSubstr(R"(name="a&#60;b|c" tests="3" failures="2")"));
  EXPECT_THAT(read_file(check.folder / "m"), HasSubstr(R"(### a\<b\|c: regression)"));
  const auto count = nlohmann::json::parse(read_file(check.folder / "b")).at(0);
  EXPECT_EQ(count["name"], "a<b|c: copy count");
  EXPECT_EQ(count["value"], 512);

  EXPECT_EQ(Copysim({"check", split.path, whole.path}).status, 0);
}

TEST(Check, EachMetricHasItsOwnTolerance) {
  const Produced hundred = record(workload({"blocking", "100", "4096"}));
  const Produced one_more = record(workload({"blocking", "101", "4096"}));
  const auto status = [&](const Words& options) {
    return Copysim(joined({"check", hundred.path, one_more.path}, options)).status;
  };
  EXPECT_EQ(status({}), 0);
  EXPECT_EQ(status({"--tolerance", "0.99%"}), 1);
  EXPECT_EQ(status({"--tolerance", "bytes=0.5"}), 1);
  EXPECT_EQ(status({"--tolerance", "queued=0"}), 1);
  EXPECT_EQ(status({"--tolerance=copying=off", "--tolerance=bytes=1", "--tolerance=busy=2",
                    "--tolerance=0.99"}),
            0);
  expect_refusal({"check", hundred.path, one_more.path, "--tolerance=-1"},
                 "'-1' is not a percentage");
  expect_refusal({"check", hundred.path, one_more.path, "--tolerance=speed=1"},
                 "'speed' is not one of");
}

TEST(Check, NamesLostOverlapAndQueueing) {
  const Produced together = record(workload({"both-ways", "1"}));
  const Produced in_turn = record(workload({"both-ways", "0"}));
  const Copysim check({"check", together.path, in_turn.path});
  EXPECT_EQ(check.status, 1);
  EXPECT_THAT(check.out, HasSubstr("lost overlap"));
  EXPECT_THAT(check.out, HasSubstr("more queueing: 1 d2h copy of 4.00 MiB"));
}

TEST(Check, AnotherMachineOrModelIsNoRegression) {
  const Words program = workload({"blocking", "1", "1048576"});
  const Produced baseline = record(program);
  const Produced narrow = record(program, {"--set", "host_link.lanes=8"});
  expect_refusal({"check", baseline.path, narrow.path}, "host_link.lanes was 16 and is 8");
  expect_refusal({"check", baseline.path, record(program, {"-m", "mi25"}).path},
                 "copysim check --update");
  expect_refusal({"check", reference("first-release"), baseline.path, "--any-machine"},
                 "model version 1");
  EXPECT_EQ(Copysim({"check", baseline.path, narrow.path, "--any-machine"}).status, 1);
  const std::string old = reference("first-release");
  EXPECT_EQ(Copysim({"check", old + "/summary.json", old, "--tolerance=0"}).status, 0);
}

TEST(Check, UpdatesOnlyABaselineAndOnlyFromACleanRun) {
  const Produced run = record(workload({"blocking", "1", "4096"}));
  const ScratchFolder folder;
  const std::string baseline = folder / "new/upload.json";
  expect_refusal({"check", baseline, run.path}, "there is no baseline");
  EXPECT_EQ(Copysim({"check", "--update", baseline, run.path}).status, 0);
  EXPECT_EQ(Copysim({"check", baseline, run.path, "--tolerance=0"}).status, 0);

  const std::string other = folder.write("other.json", R"({"precious": 1})");
  expect_refusal({"check", "--update", other, run.path}, "is not a summary");
  EXPECT_THAT(read_file(other), HasSubstr("precious"));

  nlohmann::json faulty = run.json("summary.json");
  faulty["findings"] = {{{"kind", "fault"}, {"message", "oh"}}};
  const std::string failed = folder.write("failed.json", "\xEF\xBB\xBF" + faulty.dump() + "\r\n");
  EXPECT_EQ(Copysim({"check", baseline, failed}).status, 3);
  EXPECT_EQ(Copysim({"check", "--update", baseline, failed}).status, 3);
  EXPECT_EQ(read_file(baseline), read_file(run.path + "/summary.json"));
}

TEST(Check, TheCMakeFunctionAddsATestAndAWayToUpdateIt) {
  const ScratchFolder build;
  const auto test_with = [&](const std::string& count) {
    const std::string project = COPYSIM_SOURCES "/tests/regression/project";
    const Command configure({COPYSIM_CMAKE, "-S", project, "-B", build.path(),
                             "-DCOPYSIM_EXECUTABLE=" + copysim_command(),
                             "-DPROGRAM=" + test_program("copy_workloads"), "-DCOUNT=" + count});
    EXPECT_EQ(configure.status, 0) << configure.err;
    return Command({COPYSIM_CMAKE, "--build", build.path(), "--target", "test"}).status;
  };
  EXPECT_NE(test_with("2"), 0);
  EXPECT_EQ(
      Command({COPYSIM_CMAKE, "--build", build.path(), "--target", "copysim-update-baselines"})
          .status,
      0);
  EXPECT_EQ(test_with("2"), 0);
  EXPECT_NE(test_with("3"), 0);
  EXPECT_THAT(read_file(build / "copysim/upload/check.md"), HasSubstr("more copies"));
}

}  // namespace
}  // namespace copysim::testing
