#include "tests/regression/runs.h"

namespace copysim::testing {
namespace {

TEST(Sweep, GivesWhatReplayGivesAndGoesOnPastAFailure) {
  const Produced sweep("sweep", {"--trace", reference("engine"), "--vary", "host_link.lanes=4,0,16",
                                 "--vary", "engine.buffer_size=256K..1M:x4"});
  const nlohmann::json results = sweep.json("sweep.json");
  ASSERT_EQ(results["rows"].size(), 6);
  EXPECT_EQ(
      results["rows"][1]["time_ns"],
      replay(reference("engine"), {"--set=host_link.lanes=4", "--buffer-size=1M"}).total_ns());
  EXPECT_THAT(results["rows"][2]["error"].get<std::string>(), HasSubstr("host_link.lanes"));
  EXPECT_EQ(results["best"][0]["point"]["host_link.lanes"], "16");
  EXPECT_THAT(sweep.out, HasSubstr("2 of 6 points failed"));
}

TEST(Sweep, FindsThresholdsWhereTheBenchChangesItsMind) {
  const Produced sweep("sweep", {"--thresholds", "--vary", "size=4K..16M:x8"});
  const std::uint64_t threshold = sweep.json("sweep.json")["thresholds"][0]["pin_downloads_above"];
  EXPECT_THAT(sweep.out, HasSubstr("--pin-downloads-above " + std::to_string(threshold)));
  const nlohmann::json range =
      sweep.json("sweep.json")["thresholds"][0]["ranges"]["pin_downloads_above"];
  EXPECT_LT(range[0], threshold);
  EXPECT_GT(range[1], threshold);

  const auto staging_wins = [](std::uint64_t size) {
    const Produced bench("bench", {"engine", "--directions=d2h", "--modes=staged,pin",
                                   "--buffers=2", "--sizes", std::to_string(size)});
    const nlohmann::json rows = bench.json("bench.json")["measurements"];
    return rows[0]["us"] <= rows[1]["us"];
  };
  EXPECT_TRUE(staging_wins(threshold * 9 / 10));
  EXPECT_FALSE(staging_wins(threshold * 11 / 10));
}

TEST(Sweep, OffersNoThresholdWithoutACrossover) {
  const Produced sweep("sweep", {"--thresholds", "--vary", "size=64,256"});
  EXPECT_TRUE(sweep.json("sweep.json")["thresholds"][0]["direct_below"].is_null());
  EXPECT_THAT(sweep.out, HasSubstr("no crossover: direct is fastest"));
  EXPECT_THAT(sweep.out, ::testing::Not(HasSubstr("--direct-below")));
}

TEST(Sweep, ATieIsNoWin) {
  const Produced sweep("sweep",
                       {"--bench", "--vary=env.NO_SUCH_VARIABLE=1,2", "--vary=size=4K,1M"});
  EXPECT_THAT(sweep.out, HasSubstr("none: 1 and 2 tie at every size"));
  EXPECT_THAT(sweep.out, ::testing::Not(HasSubstr("fastest")));
}

TEST(Sweep, PassesValuesToAProgramAsTextAndEndsOneThatHangs) {
  const ScratchFolder folder;
  const std::string seen = folder / "seen";
  const Produced sweep(
      "sweep",
      {"-j1", "--timeout=5", "--vary", "env.WORD==cmd|$(x)\"y,hang", "--vary", "size=4K", "--",
       "sh", "-c", R"([ "$WORD" = hang ] && exec sleep 100; echo "$WORD" > "$0"; exec "$@")", seen,
       test_program("copy_workloads"), "blocking", "1", "{size}"});
  EXPECT_EQ(read_file(seen), "=cmd|$(x)\"y\n");
  const auto direct = static_cast<long>(record(workload({"blocking", "1", "4096"})).total_ns());
  EXPECT_EQ(read_file(sweep.path + "/sweep.csv"),
            "env.WORD,size,time_ns,error\n\"'=cmd|$(x)\"\"y\",4096," + std::to_string(direct) +
                ",\nhang,4096,,timed out after 5 s\n");
}

TEST(Sweep, ResumesAfterBeingKilled) {
  const ScratchFolder folder;
  // The third point kills the sweep, its grandparent, the first time that it runs.
  const std::string script = R"sh(echo $3 >> "$0/ran"
    [ $3 = 3 ] && mkdir "$0/killed" && kill -KILL $(cut -d' ' -f4 /proc/$PPID/stat) && exit
    exec "$@")sh";
  const Words sweep{"-j1",      "--vary",      "arg.n=1..4:+1",
                    "--",       "sh",          "-c",
                    script,     folder.path(), test_program("copy_workloads"),
                    "blocking", "{n}",         "4096"};
  const Words in_folder{"sweep", "-o", folder / "out"};
  EXPECT_NE(Copysim(joined(in_folder, sweep)).status, 0);
  expect_refusal(joined(in_folder, {"--bench"}), "--restart");

  const Copysim resumed(joined(in_folder, sweep));
  EXPECT_THAT(resumed.err, HasSubstr("resuming with 2 points done"));
  EXPECT_EQ(read_file(folder / "ran"), "1\n2\n3\n3\n4\n");
  EXPECT_EQ(resumed.out, Produced("sweep", sweep).out);
}

TEST(Sweep, AFailedPointNamesItsFinding) {
  const Produced sweep("sweep",
                       {"--vary=arg.how=whole,hang", "--", test_program("endings"), "{how}"});
  EXPECT_THAT(sweep.json("sweep.json")["rows"][1]["error"].get<std::string>(),
              ::testing::StartsWith("exit status 3: hang: "));
}

TEST(Sweep, RefusesBadQuestionsBeforeItStarts) {
  const Words over_trace{"sweep", "--trace", reference("engine")};
  expect_refusal(
      joined(over_trace, {"--vary=host.call_ns=1..1000:+1", "--vary=host.pin_ns=0..100:+1"}),
      "at most 100000 points");
  expect_refusal(joined(over_trace, {"--vary=host.call_ns=1..99999999999999:+1"}),
                 "at most 100000 points");
  for (const std::string last : {"99999999999999999999999", "99999999999G"}) {
    expect_refusal({"sweep", "--bench", "--vary=size=1.." + last}, last + "' is too large");
  }
  expect_refusal(joined(over_trace, {"--vary=host.cal_ns=1"}), "cannot vary host.cal_ns");
  expect_refusal(joined(over_trace, {"--vary=env.X=1"}), "sweep its program");
  expect_refusal(joined(over_trace, {"--vary=host.call_ns=8..1"}), "does not rise");
  expect_refusal(joined(over_trace, {"--bench"}), "give one of");
  expect_refusal({"sweep", "--vary=size=1K", "--", "true"},
                 "no argument of the program holds {size}");
  expect_refusal({"sweep", "--vary=env.X=1", "--", "true"}, "every point failed");
}

}  // namespace
}  // namespace copysim::testing
