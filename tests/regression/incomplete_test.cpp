// A run that did not finish, or was not all recorded, must never count as one that did.

#include <csignal>

#include "tests/regression/runs.h"

namespace copysim::testing {
namespace {

Words ending(const std::string& how) { return {test_program("endings"), how}; }
Words with_status_hidden(const Words& program) {
  return joined({"sh", "-c", R"("$@"; true)", "sh"}, program);
}

std::uint64_t uploads_in(const std::filesystem::path& run) {
  const traces::Summary summary = traces::read_results(run).summary;
  return summary.transfers.at({traces::Direction::h2d, traces::Engine::sdma}).count;
}

void expect_no_pass(const std::string& run, const std::string& reason) {
  const Produced whole = record(ending("whole"));
  const std::string baseline = whole.path + "/summary.json";
  const std::string before = read_file(baseline);
  const Copysim check({"check", baseline, run, "--junit=j", "--benchmark-json=b"});
  EXPECT_EQ(check.status, 3);
  EXPECT_THAT(check.out, ContainsRegex("the run is incomplete: .*" + reason));
  EXPECT_THAT(check.out, Not(ContainsRegex("better|beats|--update")));
  EXPECT_THAT(read_file(check.folder / "j"), HasSubstr(R"(failures="1")"));
  EXPECT_EQ(read_file(check.folder / "b"), "[]\n");
  EXPECT_EQ(Copysim({"check", "--update", baseline, run}).status, 3);
  EXPECT_EQ(read_file(baseline), before);
  expect_refusal({"check", run, baseline}, "the baseline is incomplete");
}

void expect_all_to_say_so(const std::string& run, const std::string& reason) {
  expect_no_pass(run, reason);
  const Produced again = replay(run);
  EXPECT_THAT(again.err, HasSubstr("incomplete: " + reason));
  EXPECT_EQ(Copysim({"check", again.path, again.path}).status, 3);
  EXPECT_THAT(report_of({run}), HasSubstr("incomplete: " + reason));
  const Produced sweep("sweep", {"--trace", run, "--vary=host_link.lanes=8"});
  EXPECT_THAT(sweep.out, HasSubstr("incomplete run: " + reason));
}

TEST(Incomplete, AProgramThatAbortsIsKilledOrFails) {
  for (const auto& [how, status, reason] :
       {std::tuple{"abort", 128 + SIGABRT, "the command was ended by signal 6"},
        {"kill", 128 + SIGKILL, "the command was ended by signal 9"},
        {"fail", 1, "exited with status 1"}}) {
    const SimulatedRun run(ending(how));
    EXPECT_EQ(run.status, status);
    EXPECT_THAT(run.err, ContainsRegex(std::string{"incomplete: .*"} + reason));
    EXPECT_EQ(uploads_in(run.result("")), 2);
    expect_no_pass(run.result(""), reason);
  }
}

TEST(Incomplete, AFailureUnderAWrapperThatHidesIt) {
  EXPECT_EQ(record(with_status_hidden(ending("fail"))).json("summary.json")["complete"], false);
  const SimulatedRun limited(
      joined({"sh", "-c", R"(ulimit -v 8000000; "$@"; true)", "sh"}, ending("whole")));
  EXPECT_EQ(limited.status, 2) << limited.err;
}

TEST(Incomplete, ACrashUnderAWrapperThatHidesIt) {
  const Produced run = record(with_status_hidden(ending("abort")));
  EXPECT_EQ(run.json("summary.json")["complete"], false);
  expect_all_to_say_so(run.path, "endings crashed or was stopped");
  EXPECT_EQ(record(with_status_hidden(ending("whole"))).json("summary.json")["complete"], true);

  const Produced sweep(
      "sweep", joined({"--vary=arg.how=whole,abort", "--"}, with_status_hidden(ending("{how}"))));
  EXPECT_THAT(sweep.out, HasSubstr("failed: the run is incomplete: endings crashed"));
  EXPECT_EQ(sweep.json("sweep.json")["best"][0]["point"]["arg.how"], "whole");
}

TEST(Incomplete, AProcessThatExitsWithAStatus) {
  const Produced whole = record(ending("whole"));
  std::string trace = read_file(whole.path + "/trace.jsonl");
  const std::string exit = R"({"type":"exit",)";
  trace.insert(trace.find(exit) + exit.size(), R"("status":4,)");
  expect_all_to_say_so(whole.folder.write("failed.jsonl", trace), "endings exited with status 4");
}

TEST(Incomplete, ATraceCutAtALineEnd) {
  const Produced whole = record(ending("whole"));
  const std::string trace = read_file(whole.path + "/trace.jsonl");
  for (const char* type : {R"({"type":"wait")", R"({"type":"end")"}) {
    expect_all_to_say_so(whole.folder.write("cut.jsonl", trace.substr(0, trace.rfind(type))),
                         "the trace is cut short");
  }
}

TEST(Incomplete, ATmpdirThatFillsUpUnderAWrapper) {
  if (Command({"unshare", "-rm", "true"}).status != 0) GTEST_SKIP() << "needs user namespaces";
  // A log that is cut short, one that gets no room, and one that cannot even be created.
  for (const char* filling :
       {"true", R"(cat /dev/zero > "$TMPDIR/filler")", R"(seq 20 | (cd "$TMPDIR"; xargs touch))"}) {
    const Command run({"unshare", "-rm", "sh", "-c",
                       R"(mkdir small && mount -t tmpfs -o size=2560k,nr_inodes=20 none small &&
                          TMPDIR=$PWD/small exec "$@")",
                       "sh", copysim_command(), "run", "-o", "results", "--", "sh", "-c",
                       R"("$0" blocking 1 4096; eval "$1"; "$0" blocking 20000 4096; true)",
                       test_program("copy_workloads"), filling});
    EXPECT_EQ(run.status, 2) << filling << run.err;
    expect_no_pass(run.folder / "results", "could not write all its records");
  }
}

TEST(Background, AChildThatOpensTheGpuLaterIsWaitedFor) {
  const SimulatedRun run(
      {"sh", "-c", R"(setsid sh -c 'sleep 2; "$0" whole; "$0" hang' "$0" &)", ending("")[0]});
  EXPECT_EQ(run.status, 3);
  EXPECT_THAT(run.err, ContainsRegex("waiting for .*sleep"));
  EXPECT_THAT(run.err, HasSubstr("\nhang: "));
  EXPECT_EQ(uploads_in(run.result("")), 12);
}

TEST(Background, AnIdleDaemonIsLeftRunning) {
  const SimulatedRun run(
      {"sh", "-c", R"(setsid sleep 1000 & echo $!; exec "$0")", test_program("endings")});
  EXPECT_EQ(kill(std::stoi(run.out), SIGKILL), 0);
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.err, HasSubstr("leaving sleep"));
  EXPECT_TRUE(run.summary().is_complete());
}

/// Reading `alive` ends only once copysim, the program and its daemon have all gone.
Command run_and_kill(const std::string& killing, const std::string& daemon) {
  return script(R"(mkdir tmp; mkfifo alive
    TMPDIR=$PWD/tmp "$0" run -o results -- sh -c "$2"' "$0"; echo $PPID; exec sleep 200' "$1" >alive &
    exec 3<alive; read worker <&3; )" +
                    killing + R"(; timeout 100 cat <&3 || exit 1
    ls tmp >left; TMPDIR=$PWD/tmp "$0" run -o next -- true)",
                {test_program("endings"), daemon});
}

TEST(Killing, EndsTheProgramAndLeavesAnIncompleteRun) {
  for (const char* signal : {"KILL", "TERM"}) {
    const Command run = run_and_kill(std::string{"kill -"} + signal + " $!", "setsid sleep 200 &");
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(read_file(run.folder / "left"), "");
    EXPECT_EQ(names_in(run.folder / "results"), run_files);
    expect_no_pass(run.folder / "results", "ended by signal");
  }
}

TEST(Killing, BothOfItsProcessesLeavesOnlyWhatTheNextRunRemoves) {
  const Command run = run_and_kill("kill -STOP $! $worker; kill -KILL $! $worker", "");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(read_file(run.folder / "left"), HasSubstr("copysim-"));
  EXPECT_EQ(names_in(run.folder / "tmp"), Words{});
  EXPECT_EQ(Copysim({"run", "-o", run.folder / "results", "true"}).status, 0);
  EXPECT_EQ(names_in(run.folder / "results"), run_files);
}

}  // namespace
}  // namespace copysim::testing
