// released/ is as commit 7c37dc8 wrote it, for
// `copysim run --set host_link.lanes=8 -- copy_workloads blocking 3 1048576`. It must keep opening.

#include "tests/regression/runs.h"

namespace copysim::testing {
namespace {

const std::string released = COPYSIM_SOURCES "/tests/regression/released";

TEST(Released, ItsTraceAndItsBaselineCountAsComplete) {
  for (const std::string& run : {released, released + "/summary.json", released + "/trace.jsonl"}) {
    const Copysim check({"check", released + "/summary.json", run, "--tolerance=0"});
    EXPECT_EQ(check.status, 0) << check.err;
    EXPECT_THAT(check.out, ContainsRegex("copy count +3 +3 .*\nbytes +3.00 MiB +3.00 MiB"));
    EXPECT_THAT(report_of({run}), Not(HasSubstr("incomplete")));
  }
}

TEST(Released, ItsTraceReplaysOnTheMachineBesideIt) {
  const Produced again = replay(released);
  EXPECT_EQ(again.results().settings.at("host_link.lanes"), "8");
  EXPECT_TRUE(again.results().summary.is_complete());
  const double then = traces::read_results(released).summary.simulated.count();
  EXPECT_NEAR(again.total_ns(), then, 0.02 * then);

  const std::string alone = again.folder.write("t.jsonl", read_file(released + "/trace.jsonl"));
  EXPECT_THAT(replay(alone).err, HasSubstr("taken to be the preset mi50"));
}

TEST(Released, ItsMachineFileKeepsEveryValue) {
  const Produced run =
      record(workload({"blocking", "1", "4096"}), {"-m", released + "/machine.toml"});
  EXPECT_THAT(run.results().settings,
              ::testing::IsSupersetOf(traces::read_results(released).settings));
}

TEST(Released, ItsFolderCanBeUpdatedAndRunInto) {
  const Produced run = record(workload({"blocking", "1", "4096"}));
  for (const Words& command : {Words{"check", "--update", run.folder / "old", run.path},
                               {"replay", run.path, "-o", run.folder / "old"}}) {
    std::filesystem::remove_all(run.folder / "old");
    std::filesystem::copy(released, run.folder / "old");
    EXPECT_EQ(Copysim(command).status, 0);
    EXPECT_EQ(read_file(run.folder / "old/machine.toml"), read_file(run.path + "/machine.toml"));
    EXPECT_EQ(Copysim({"check", run.folder / "old", run.path, "--tolerance=0"}).status, 0);
  }
}

}  // namespace
}  // namespace copysim::testing
