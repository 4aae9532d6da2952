#include "tests/regression/runs.h"

namespace copysim::testing {
namespace {

std::ptrdiff_t occurrences(const std::string& text, const std::string& word) {
  std::ptrdiff_t count = 0;
  for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

TEST(Report, DrawsEveryChartInABrowserAndKeepsNamesAsText) {
  COPYSIM_NEEDS(COPYSIM_CHROMIUM, "chromium");
  const ScratchFolder folder;
  const std::string name = "<img src=x onerror=document.body.remove()>";
  std::filesystem::create_symlink(test_program("copy_workloads"), folder / name);
  const Produced run = record({folder / name, "engine"});
  const Produced sweep("sweep",
                       {"--bench", "--vary=size=4K,64K", "--vary=env.X=</script>" + name + ",b"});

  for (const Words& inputs : {Words{reference("engine"), run.path}, {sweep.path}}) {
    const std::string page = report_of(inputs);
    EXPECT_THAT(page, Not(ContainsRegex("(src|href)=\"[^d]")));
    const Command browser(
        {COPYSIM_CHROMIUM, "--headless", "--no-sandbox", "--disable-gpu", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=profile", "--dump-dom",
         "file://" + folder.write("page.html", page)},
        {"LD_PRELOAD="});
    EXPECT_GT(occurrences(page, "<canvas"), 0);
    EXPECT_EQ(occurrences(browser.out, R"(data-drawn="yes")"), occurrences(page, "<canvas"))
        << browser.err;
    EXPECT_THAT(browser.out, HasSubstr("&lt;img src=x"));
    EXPECT_THAT(page, Not(HasSubstr("<img")));
  }
}

TEST(Report, OpensResultsOfTheFirstRelease) {
  const std::string page = report_of({reference("first-release")});
  EXPECT_THAT(page, HasSubstr("pipeline on mi50"));
  EXPECT_THAT(page, HasSubstr("Pinning and unpinning take"));
  EXPECT_THAT(page, HasSubstr("gpu0.sdma0"));

  const ScratchFolder folder;
  const std::string alone =
      folder.write("b.json", read_file(reference("first-release") + "/summary.json"));
  EXPECT_THAT(report_of({alone}), HasSubstr("7.907 ms"));
  expect_refusal({"report", folder.write("sweep.json", "{}")}, "is not a sweep");
}

TEST(Report, ExportsRocprofsFiles) {
  const ScratchFolder folder;
  const auto copy = [](int id, int start, int end) {
    const std::string call = std::to_string(id);
    return R"({"type":"call","name":"hsa_amd_memory_async_copy","id":)" + call + "}\n" +
           R"({"type":"operation","work":"copy","direction":"d2h","engine":"sdma","call":)" + call +
           R"(,"traffic":[{"access":"read","memory":"gpu1"},{"access":"write","memory":"cpu0"}],"start_ns":)" +
           std::to_string(start) + R"(,"end_ns":)" + std::to_string(end) + "}\n";
  };
  folder.write("trace.jsonl",
               "{\"type\":\"header\",\"machine\":\"mi50\"}\n{\"type\":\"process\"}\n" +
                   copy(1, 100, 110) + copy(3, 200, 230));
  EXPECT_EQ(Copysim({"report", folder.path(), "--rocprofv3", folder / "csv"}).status, 0);
  EXPECT_EQ(
      read_file(folder / "csv/1_memory_copy_trace.csv"),
      R"("Kind","Direction","Stream_Id","Source_Agent_Id","Destination_Agent_Id","Correlation_Id","Start_Timestamp","End_Timestamp"
"MEMORY_COPY","MEMORY_COPY_DEVICE_TO_HOST",0,"Agent 2","Agent 0",1,100,110
"MEMORY_COPY","MEMORY_COPY_DEVICE_TO_HOST",0,"Agent 2","Agent 0",3,200,230
)");
  EXPECT_EQ(read_file(folder / "csv/1_memory_copy_stats.csv"),
            R"("Name","Calls","TotalDurationNs","AverageNs","Percentage","MinNs","MaxNs","StdDev"
"MEMORY_COPY_DEVICE_TO_HOST",2,40,20.000000,100.00,10,30,14.142136
)");
}

}  // namespace
}  // namespace copysim::testing
