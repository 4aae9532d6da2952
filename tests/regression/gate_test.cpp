// What `check` fails by default, and what it lets pass.

#include <sstream>

#include "tests/regression/runs.h"

namespace copysim::testing {
namespace {

using Json = nlohmann::json;

/// Checks a run against its own summary, with a patch applied to each.
Copysim check_edited(const Produced& run, const Json& baseline, const Json& current,
                     const Words& options = {}) {
  const auto patched = [&](const char* name, const Json& patch) {
    Json summary = run.json("summary.json");
    summary.merge_patch(patch);
    return run.folder.write(name, summary.dump());
  };
  return Copysim(
      joined({"check", patched("the base.json", baseline), patched("now.json", current)}, options));
}

TEST(Gate, FailsEachWorsePipelineWithItsCauseAndPassesItsCure) {
  const std::string program = test_program("chunks");
  const Produced good = record({program, "8"});
  for (const auto& [arguments, cause] :
       {std::pair{Words{"8", "pageable"}, "- another path: [^\n]*staged. replace"},
        {{"8", "one-stream"}, "- lost overlap"},
        {{"8", "sync-each"}, "- lost overlap"},
        {{"8", "sync-once"}, "- lost overlap"},
        {{"64"}, "- more, smaller copies: 64 "}}) {
    const Produced bad = record(joined({program}, arguments));
    const Copysim worse({"check", good.path, bad.path});
    EXPECT_EQ(worse.status, 1) << worse.out;
    EXPECT_THAT(worse.out, ContainsRegex(cause));
    const Copysim cured({"check", bad.path, good.path});
    EXPECT_EQ(cured.status, 0) << cured.out;
  }
}

TEST(Gate, PassesStagingThatBeatsPinningUnlessCountsAreAskedFor) {
  const Produced staged = record(pattern({"pageable", "100", "167936", "206848"}));
  const Produced pinned = replay(staged.path, {"--pin-uploads-above", "64K"});
  ASSERT_LT(staged.total_ns(), pinned.total_ns());
  EXPECT_EQ(Copysim({"check", pinned.path, staged.path}).status, 0);
  EXPECT_EQ(Copysim({"check", staged.path, pinned.path}).status, 1);
  EXPECT_EQ(Copysim({"check", pinned.path, staged.path, "--tolerance=count=1"}).status, 1);
}

TEST(Gate, TheCopyTimeHasWhatHipSpendsAroundACopyByTheCpu) {
  // HIP 5 writes small pageable uploads through the BAR, after a barrier that takes longer.
  const Produced many = record(pattern({"pageable", "512", "4096"}));
  const Produced one = record(pattern({"pageable", "1", "2097152"}));
  EXPECT_EQ(Copysim({"check", one.path, many.path, "--tolerance=total=off"}).status, 1);
}

TEST(Gate, ARiseOfTheCopyTimePassesOnlyIfTheTotalFellByMore) {
  const Produced run = record(workload({"blocking", "1", "4096"}));
  const auto check = [&](int total, int copying, const Words& options = {}) {
    return check_edited(run, {{"simulated_ns", 100'000}, {"copy_time_ns", 10'000}},
                        {{"simulated_ns", total}, {"copy_time_ns", copying}}, options);
  };
  EXPECT_EQ(check(100'000, 10'100).status, 0);
  EXPECT_EQ(check(100'000, 10'101).status, 1);
  EXPECT_EQ(check(101'001, 5'000).status, 1);
  EXPECT_EQ(check(98'000, 12'000).status, 1);
  const Copysim outweighed = check(97'999, 12'000);
  EXPECT_EQ(outweighed.status, 0);
  EXPECT_THAT(outweighed.out, ContainsRegex("copy time .* \\+20.00% +1% +outweighed"));
  EXPECT_EQ(check(97'999, 12'000, {"--tolerance=total=off"}).status, 1);
}

TEST(Gate, NamesAnotherReleaseAsTheFirstCause) {
  const auto on_hip = [](const Produced& run, const std::string& release) {
    std::string trace;
    std::istringstream lines(read_file(run.path + "/trace.jsonl"));
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with(R"({"type":"library")")) trace += line + '\n';
      if (!line.starts_with(R"({"type":"process")")) continue;
      trace += Json{{"type", "library"}, {"name", "HIP"}, {"release", release}}.dump() + '\n';
      trace += Json{{"type", "library"}, {"name", "ROCr"}, {"release", "1.1"}}.dump() + '\n';
    }
    return replay(run.folder.write("edited.jsonl", trace));
  };
  const Produced before = on_hip(record(workload({"blocking", "1", "8192"})), "5.2.3");
  const Produced now = on_hip(record(workload({"blocking", "2", "4096"})), "6.3.3");
  EXPECT_EQ(now.json("summary.json")["releases"],
            Json::parse(R"({"HIP": ["6.3.3"], "ROCr": ["1.1"]})"));
  const Copysim check({"check", before.path, now.path});
  EXPECT_EQ(check.status, 1);
  EXPECT_THAT(check.out.substr(check.out.find("\n- ")),
              ::testing::StartsWith("\n- another release of HIP: 6.3.3 replaces 5.2.3\n- more"));
}

TEST(Gate, ABaselineOfAnotherModelShowsCountsAndHowToAcceptTheTimes) {
  const Produced two = record(workload({"blocking", "2", "4096"}));
  Json old = record(workload({"blocking", "1", "8192"})).json("summary.json");
  old["model_version"] = 2;
  old["settings"]["host.call_ns"] = "1";
  const Copysim check = check_edited(two, old, Json::object(), {"--junit=j"});
  EXPECT_EQ(check.status, 2);
  EXPECT_THAT(check.out, ContainsRegex("copy count +1 +2 +\\+100.00%"));
  EXPECT_THAT(check.out, ContainsRegex("total time +- +[0-9.]+ .s +- +- +-\n"));
  EXPECT_THAT(check.out, HasSubstr("replace 1 h2d copy of 8.00 KiB (sdma, pinned)\n"));
  EXPECT_THAT(read_file(check.folder / "j"), HasSubstr("model version 2"));
  EXPECT_EQ(check_edited(two, old, Json::object(), {"--tolerance=count=0"}).status, 1);

  const std::size_t start = check.err.find("`copysim ") + 8;
  const std::string arguments = check.err.substr(start, check.err.rfind('`') - start);
  EXPECT_EQ(script(R"("$0")" + arguments).status, 0) << arguments;
  EXPECT_EQ(Copysim({"check", two.folder / "the base.json", two.path}).status, 0);
}

TEST(Gate, ATraceAloneKnowsItsMachine) {
  const Words program = workload({"blocking", "2", "1048576"});
  const Produced narrow = record(program, {"--set", "host_link.lanes=4"});
  const ScratchFolder folder;
  const std::string trace = folder.write("trace.jsonl", read_file(narrow.path + "/trace.jsonl"));
  folder.write("machine.toml", "base = \"mi25\"\n");
  const Produced again = replay(trace);
  EXPECT_EQ(again.total_ns(), narrow.total_ns());
  EXPECT_EQ(again.results().settings.at("host_link.lanes"), "4");
  const Produced sweep(
      "sweep",
      {"--trace", trace, "--vary=host.call_ns=" + narrow.results().settings.at("host.call_ns")});
  EXPECT_EQ(sweep.json("sweep.json")["rows"][0]["time_ns"], narrow.total_ns());
  expect_refusal({"check", record(program).path, trace}, "host_link.lanes was 16 and is 4");
}

}  // namespace
}  // namespace copysim::testing
