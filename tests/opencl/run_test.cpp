// `copysim run` on a Pi, and on PoCL through the passthrough.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tests/opencl/pi_run.h"

namespace copysim::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using traces::Access;
using traces::Direction;
using traces::Engine;
using traces::FindingKind;

const std::string upstream_header = COPYSIM_ASYNC_HEADER;
const std::string faster_header = COPYSIM_FASTER_HEADER;
const std::string faster_in_kernel =
    "#define FASTER_ASYNC_IN_KERNEL\n#include \"" + faster_header + "\"\n";
const std::string pocl_file = "/etc/OpenCL/vendors/pocl.icd";
const Words on_pocl{"OCL_ICD_VENDORS=" + pocl_file, "POCL_KERNEL_CACHE=0"};
const Words better{"--set", "vc4.better_builtins=true"};

TEST(AsyncCopies, GiveTheSameDataAsPoclWhoeverWroteThem) {
  COPYSIM_NEEDS(pocl_file, "the package pocl-opencl-icd");
  COPYSIM_NEEDS(upstream_header, "upstream/_async.h under COPYSIM_SHARED_DIR");
  // The data does not depend on the group, and PoCL compiles much faster for one work-item.
  const Command pocl({opencl_scenarios, "async", "1", "1"}, on_pocl);
  ASSERT_EQ(pocl.status, 0) << pocl.err;
  // Two groups each write 131 elements of each width, 34 lanes in all, of types that sum to 18
  // bytes.
  ASSERT_EQ(std::ranges::count(pocl.out, '\n'), 2 * 131 * 34 * 18);

  const SimulatedRun upstream = run_on_pi({"async", "4", "3"}, {"--async-header", upstream_header});
  const SimulatedRun own = run_on_pi({"async", "4", "3"});
  EXPECT_TRUE(upstream.out == pocl.out) << upstream.err;
  EXPECT_TRUE(own.out == pocl.out) << own.err;
  EXPECT_TRUE(run_on_pi({"async", "4", "3"}, better).out == pocl.out);
  // Only the library's copies meet a hazard, with their 3-vectors.
  EXPECT_EQ(upstream.status, 3);
  for (const SimulatedRun& faster :
       {run_on_pi({"async", "4", "3"}, {"--async-header", faster_header}),
        run_on_pi({"async", "4", "3", faster_in_kernel})}) {
    EXPECT_TRUE(faster.out == pocl.out) << faster.err;
    EXPECT_EQ(faster.status, 0);
  }

  const traces::Summary expected = upstream.summary();
  const traces::Summary actual = own.summary();
  ASSERT_EQ(expected.qpu_kernels.size(), 7);
  for (const auto& [name, profile] : expected.qpu_kernels) {
    EXPECT_EQ(actual.qpu_kernels.at(name).shapes, profile.shapes) << name;
  }
}

TEST(AsyncCopies, BetterOnesFillWholeRowsOnceButNotOnAPi) {
  const SimulatedRun run = run_body(awaited("copy(scratch, in, n, 0)"), {4, 3}, better);
  EXPECT_THAT(profile_of(run).shapes, ElementsAre(Pair(Shape{Access::read, 16, 64_B}, 1),
                                                  Pair(Shape{Access::write, 16, 64_B}, 1)));
  EXPECT_THAT(run.err, HasSubstr("no Pi can run this: VC4C lacks copysim_dma_copy_2d"));
}

TEST(AsyncCopies, TheFasterHeaderMovesEachByteOnceWithVc4csIntrinsics) {
  const Words header{"--async-header", faster_header};
  const std::string plain = awaited("copy(scratch, in, 256, 0)");
  for (const std::string& body : {plain, awaited("strided_copy(scratch, in, 256, 2, 0)")}) {
    const traces::QpuTotals profile = profile_of(run_body(body, {4, 3}, header));
    EXPECT_EQ(profile.all_qpus().moved, 2_KiB);
    EXPECT_THAT(profile.caveats, ::testing::IsEmpty());
  }
  EXPECT_THAT(
      profile_of(run_source(faster_in_kernel + kernel_with(plain), {4, 3})).shapes,
      ElementsAre(Pair(Shape{Access::read, 1, 64_B}, 16), Pair(Shape{Access::write, 1, 64_B}, 16)));
  EXPECT_THAT(
      profile_of(run_body("__local int t[40];" + awaited("copy(t, in, 40, 0)"), {}, header)).shapes,
      ElementsAre(Pair(Shape{Access::read, 8, 4_B}, 1), Pair(Shape{Access::read, 16, 4_B}, 2)));
}

TEST(AsyncCopies, WasteInTheUnmodifiedHeaderIsAdvice) {
  COPYSIM_NEEDS(upstream_header, "upstream/_async.h under COPYSIM_SHARED_DIR");
  const Words header{"--async-header", upstream_header};
  const SimulatedRun square = run_body(awaited("copy(scratch, in, 256, 0)"), {4, 3, 5}, header);
  EXPECT_THAT(square.summary().findings,
              Contains(finding(FindingKind::advice, "line 2", "4x3", "3 times")));
  EXPECT_EQ(profile_of(square).useful, 5_KiB);
  EXPECT_EQ(square.summary().transfers.at({Direction::d2d, Engine::vpm_dma}).bytes, 5_KiB * 3 * 2);

  EXPECT_THAT(
      run_body(awaited("strided_copy(scratch, in, 8, 2, 0)"), {}, header).summary().findings,
      Contains(finding(FindingKind::advice, "all 12 work-items", "12 times")));
}

TEST(AsyncCopies, TheUsersHeaderIsWhatRuns) {
  const ScratchFolder folder;
  const std::string header =
      folder.write("my async.h",
                   "\xEF\xBB\xBF#include \"_overloads.h\"\r\n"
                   "INLINE event_t async_work_group_copy(__local int* to, "
                   "const __global int* from, size_t n, event_t e) OVERLOADABLE "
                   "{ printf(\"mine %u\", n); return e; }\r\n");
  const std::string body = "async_work_group_copy(scratch, in, n, 0);";
  EXPECT_EQ(run_body(body, {.x = 1}, {"--async-header", header}).out, "mine 256");

  const SimulatedRun broken =
      run_body(body, {}, {"--async-header", folder.write("bad.h", "\noops")});
  EXPECT_EQ(broken.status, 2);
  EXPECT_THAT(broken.err, HasSubstr("bad.h:2:1: error"));
}

TEST(VideoCoreProfile, SeparatesTmuLoadsFromDmasAndWaits) {
  const std::string sum = "out[get_local_id(0)] = in[get_local_id(0)] + 1;";
  const traces::QpuTotals profile = profile_of(run_body(sum));
  EXPECT_EQ(profile.tmu_bytes, 48_B);
  EXPECT_THAT(profile.shapes, ElementsAre(Pair(Shape{Access::write, 1, 4_B}, 12)));
  EXPECT_GT(profile.all_qpus().mutex_wait, profile.all_qpus().dma_wait);
  EXPECT_EQ(profile.all_qpus().barrier_wait, Time::zero());

  const traces::QpuTotals in_place = profile_of(run_body("++out[get_local_id(0)]; barrier(0);"));
  EXPECT_EQ(in_place.tmu_bytes, 0_B);
  EXPECT_EQ(in_place.all_qpus().dmas, 24);
  EXPECT_GT(in_place.all_qpus().barrier_wait, Time::zero());
}

TEST(VideoCoreProfile, CountsDmasAndLocksByLine) {
  const SimulatedRun run = run_body(
      awaited("copy(scratch, in, 10, 0)") + "\n\nout[get_global_id(0)] = n;", {.groups = 3});
  const nlohmann::json kernel =
      nlohmann::json::parse(read_file(run.result("summary.json")))["qpu_kernels"][0];
  EXPECT_EQ(kernel["lines"], R"([
    {"file": "", "line": 2, "dmas": 60, "moved_bytes": 240, "mutex_acquisitions": 3},
    {"file": "", "line": 4, "dmas": 36, "moved_bytes": 144, "mutex_acquisitions": 36}])"_json);
  EXPECT_EQ(kernel["mutex_acquisitions"], 39);
  EXPECT_THAT(run.err, ::testing::ContainsRegex("\n  line 4 +36 +36 +144 B\n"));
}

TEST(VideoCoreProfile, AKeyTakesOnlyTheImplicitLocksAway) {
  const std::string body =
      "for (int j = 0; j < n; ++j) out[get_local_id(0) + 12 * (j % 64)] += j;"
      "atomic_inc(in + 1);" +
      awaited("copy(scratch, in, 1, 0)");
  const traces::QpuTotals usual = profile_of(run_body(body));
  const SimulatedRun run = run_body(body, {}, {"--set", "vc4.implicit_locks=false"});
  const traces::QpuTotals unlocked = profile_of(run);
  EXPECT_EQ(usual.all_qpus().mutex_acquisitions, 12 * 256 * 2 + 12 + 1);
  EXPECT_EQ(unlocked.all_qpus().mutex_acquisitions, 12 + 1);
  EXPECT_EQ(unlocked.shapes, usual.shapes);
  EXPECT_LT(unlocked.busy, usual.busy);
  EXPECT_THAT(run.err, HasSubstr("no Pi can run this: vc4.implicit_locks"));
}

TEST(VideoCoreProfile, TracingEachDmaChangesNoTime) {
  const std::string body = awaited("copy(scratch, in, n, 0)");
  const SimulatedRun brief = run_body(body, {4, 3, 3});
  const SimulatedRun detailed = run_body(body, {4, 3, 3}, {"--trace-dma"});
  std::uint64_t records = 0;
  detailed.each<traces::VpmDma>([&](const traces::VpmDma&) { ++records; });
  EXPECT_EQ(records, 3 * 3 * 256 * 2);
  EXPECT_EQ(read_file(detailed.result("summary.json")), read_file(brief.result("summary.json")));
  EXPECT_EQ(read_file(run_body(body, {4, 3, 3}).result("trace.jsonl")),
            read_file(brief.result("trace.jsonl")));
}

void expect_stop(const SimulatedRun& run, FindingKind kind, const auto&... parts) {
  EXPECT_EQ(run.status, 3);
  EXPECT_THAT(run.summary().findings, ElementsAre(finding(kind, parts...))) << run.err;
}

TEST(VideoCoreFindings, OutOfBoundsIsAFault) {
  constexpr FindingKind fault = FindingKind::fault;
  expect_stop(run_body("\nout[get_global_id(0) + 1013] = 1;"), fault, "kernel 'k'", "(11, 0, 0)",
              "line 3", "write of 4 bytes at offset 4096 of argument 'out'");
  expect_stop(run_body("__local int tile[8];" + awaited("copy(tile, in, 9, 0)")), fault, "line 2",
              "__local 'tile'");
  expect_stop(run_body("*out = (n ? in : out + 1)[-1] + 1;"), fault, "offset -4 of argument 'in'");
  expect_stop(run_body("int own[4] = {0}; own[n] = 1; *out = own[*in];"), fault, "private");
  expect_stop(run_body("*(__global int*)0 = 1;"), fault, "null");
}

TEST(VideoCoreFindings, WaitingForEverIsAHang) {
  constexpr FindingKind hang = FindingKind::hang;
  for (const int groups : {1, 2}) {
    expect_stop(run_body("if (get_local_id(0) > 6) barrier(0);", {.groups = groups}), hang,
                "line 2", "only 5 of the group's 12");
  }
  expect_stop(run_body("if (get_local_id(0) / 6 == get_group_id(0)) barrier(0);", {.groups = 2}),
              hang, "only 6 of the group's 12");
  for (const int items : {1, 12}) {
    expect_stop(run_body("vc4cl_mutex_lock();", {.x = items}), hang, "line 2", "mutex");
  }
  expect_stop(run_body("while (n) {}", {}, {"--set", "vc4.timeout_ms=10"}), hang, "loop");
  expect_stop(run_on_pi({"abandoned"}), hang, "user event");
}

TEST(VideoCoreRun, RefusesWhatDoesNotApply) {
  const auto expect_refusal = [](const Words& arguments, const std::string& reason) {
    const Copysim command(arguments);
    EXPECT_EQ(command.status, 2);
    EXPECT_THAT(command.err, HasSubstr(reason));
  };
  expect_refusal({"run", "-m", "rpi3", "--timing-only", "true"}, "--timing-only");
  expect_refusal({"run", "-m", "rpi3", "--runtime", "rocr", "true"}, "rocr");
  expect_refusal({"run", "-m", "rpi3", "--async-header", "absent.h", "true"}, "absent.h");
  expect_refusal({"run", "-m", "rpi3", "--set", "host_link.lanes=8", "true"}, "machines rpi3");
  expect_refusal({"run", "--trace-dma", "true"}, "rpi3");
  expect_refusal({"bench", "-m", "rpi-zero"}, "AMD");
}

TEST(VideoCoreRun, OpenclOnAnAmdMachineNamesTheCause) {
  const ScratchFolder no_platforms;
  for (const Words& platforms :
       {on_pocl, Words{"OCL_ICD_VENDORS=" + (no_platforms / "").string()}}) {
    const SimulatedRun run({opencl_scenarios, "tiles", "int", "1"}, {}, platforms);
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr("use -m rpi3"));
  }
}

TEST(VideoCoreRun, OpenclOnTheHostStillWorksBesideAnAmdGpu) {
  COPYSIM_NEEDS(pocl_file, "the package pocl-opencl-icd");
  const SimulatedRun run({opencl_scenarios, "beside_hsa", "int", "1"}, {}, on_pocl);
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.err, HasSubstr("OpenCL calls were not simulated"));
}

TEST(VideoCoreRun, ObjectsCanBeReleasedAtExit) {
  const SimulatedRun run = run_on_pi({"exit"});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.out, "released");
}

TEST(VideoCoreRun, ClinfoSeesOnlyTheVideoCore) {
  COPYSIM_NEEDS("/usr/bin/clinfo", "the package clinfo");
  const SimulatedRun run({"clinfo"}, {"-m", "rpi-zero"});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, AllOf(::testing::ContainsRegex("Number of platforms +1\n"),
                             ::testing::ContainsRegex("Max work group size +12\n"),
                             HasSubstr("VideoCore IV GPU"), ::testing::Not(HasSubstr(": error"))));
}

TEST(OpenclPassthrough, RecordsCommandsOnPocl) {
  COPYSIM_NEEDS(pocl_file, "the package pocl-opencl-icd");
  const SimulatedRun run({opencl_scenarios, "tiles", "int", "2"}, {"--runtime", "device"}, on_pocl);
  ASSERT_EQ(run.status, 0) << run.err;
  const traces::Summary summary = run.summary();
  for (const Direction direction : {Direction::h2d, Direction::d2h}) {
    const traces::Totals& totals = summary.transfers.at({direction, Engine::unknown});
    EXPECT_EQ(totals.bytes, 2_MiB);
    EXPECT_GT(totals.busy, Time::zero());
  }
  EXPECT_EQ(summary.kernels.count, 1);
  EXPECT_LT(summary.kernels.busy, summary.simulated);
  EXPECT_THAT(read_file(run.result("trace.jsonl")), HasSubstr(R"("name":"tiles")"));
}

}  // namespace
}  // namespace copysim::testing
