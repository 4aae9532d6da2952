// Copies that VC4C gets wrong, and suppressions of a Pi's findings.

#include "tests/opencl/pi_run.h"

namespace copysim::testing {
namespace {

using ::testing::Contains;
using ::testing::IsEmpty;
using ::testing::Not;
using traces::FindingKind;

SimulatedRun load_into(const std::string& tile, const std::string& count) {
  return run_body("__local int " + tile + ";\n" + awaited("copy(t, in, " + count + ", 0)"));
}

void expect_hazard(const SimulatedRun& run, const auto&... parts) {
  EXPECT_EQ(run.status, 3);
  EXPECT_THAT(run.summary().findings, Contains(finding(FindingKind::hazard, parts...))) << run.err;
}

TEST(PiHazards, MoreThan16ElementsIntoTheVpm) {
  expect_hazard(load_into("t[62]", "17"), "kernel 'k', line 3", "only 1 of the 17",
                "VC4C's emulator", "[vpm-rows]");
  expect_hazard(load_into("t[32]", "n / 8"), "only 16 of the 32");
  EXPECT_EQ(load_into("t[62]", "16").status, 0);
  EXPECT_EQ(load_into("t[63]", "63").status, 0);
  EXPECT_EQ(run_body("__local int t[62];" + awaited("copy(out, t, 62, 0)")).status, 0);
}

TEST(PiHazards, ThreeVectorsOutOfTheVpm) {
  const auto store = [](const std::string& tile, const std::string& count) {
    return run_body("__local float3 " + tile + ";" +
                    awaited("copy(t, (__global float3*)in, 8, 0)") + "\n" +
                    awaited("copy((__global float3*)out, t, " + count + ", 0)"));
  };
  expect_hazard(store("t[8]", "2"), "line 3", "VC4C's emulator", "[packed-vectors]");
  EXPECT_EQ(store("t[8]", "1").status, 0);
  EXPECT_EQ(store("t[63]", "8").status, 0);
  expect_hazard(run_body("vc4cl_dma_copy((__local int3*)scratch, (__global int3*)in, 4);"),
                "VC4C's source", "[packed-vectors]");
}

TEST(PiSuppressions, HideByRuleAndByKernelOrLine) {
  const ScratchFolder folder;
  // The hazard is on line 12, and the advice on line 13.
  const std::string body = std::string(10, '\n') + "__local int t[32];" +
                           awaited("copy(t, in, 32, 0)") + "\n" +
                           awaited("copy(scratch, in, n, 0)");
  const auto with = [&](const std::string& text) {
    return run_body(body, {}, {"--suppressions", folder.write("known.txt", text)});
  };
  for (const char* text : {"vpm-rows:k", "vpm-rows:k:12", "hazard:line 12", "*:*"}) {
    EXPECT_EQ(with(text).status, 0) << text;
  }
  for (const char* text : {"vpm-rows:other", "vpm-rows:k:13", "vpm-rows:line 1", "advice:k"}) {
    EXPECT_EQ(with(text).status, 3) << text;
  }
  const auto narrow = Contains(finding(FindingKind::advice, "line 13", "[narrow-dma]"));
  EXPECT_THAT(with("hazard:*").summary().findings, narrow);
  EXPECT_THAT(with("narrow-dma:k:13").summary().findings, Not(narrow));
  EXPECT_THAT(run_body(body, {}, {"--no-check"}).summary().findings, IsEmpty());
}

}  // namespace
}  // namespace copysim::testing
