// `copysim run` on a Pi, and on PoCL through the passthrough.

#include <gmock/gmock.h>

#include <algorithm>

#include "tests/support/command.h"

namespace copysim::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;
using traces::Access;
using traces::Direction;
using traces::Engine;
using traces::FindingKind;
using Shape = traces::QpuTotals::Shape;

const std::string opencl_scenarios = test_program("opencl_scenarios");
const std::string upstream_header = COPYSIM_ASYNC_HEADER;
const std::string pocl_file = "/etc/OpenCL/vendors/pocl.icd";
const Words on_pocl{"OCL_ICD_VENDORS=" + pocl_file, "POCL_KERNEL_CACHE=0"};
const Words better{"--set", "vc4.better_builtins=true"};

SimulatedRun run_on_pi(Words arguments, Words options = {}) {
  arguments.insert(arguments.begin(), opencl_scenarios);
  options.insert(options.begin(), {"-m", "rpi3"});
  return SimulatedRun(arguments, options);
}

/// The body starts on line 2.
SimulatedRun run_body(const std::string& body, const Words& options = {},
                      const std::string& x = "12", const std::string& y = "1",
                      const std::string& groups = "1") {
  const std::string head =
      "__kernel void k(__global int* in, __global int* out, __local int* scratch, int n) {\n";
  return run_on_pi({"kernel", head + body + "}", x, y, groups}, options);
}

std::string awaited(const std::string& copy) {
  return "event_t e = async_work_group_" + copy + "; wait_group_events(1, &e);";
}

traces::QpuTotals profile_of(const SimulatedRun& run) {
  EXPECT_EQ(run.status, 0) << run.err;
  return run.summary().qpu_kernels.at("k");
}

auto finding(FindingKind kind, const auto&... parts) {
  return AllOf(Field(&traces::Summary::Finding::kind, kind),
               Field(&traces::Summary::Finding::message, HasSubstr(parts))...);
}

TEST(AsyncCopies, GiveTheSameDataAsPoclWhoeverWroteThem) {
  COPYSIM_NEEDS(pocl_file, "the package pocl-opencl-icd");
  COPYSIM_NEEDS(upstream_header, "upstream/_async.h under COPYSIM_SHARED_DIR");
  // The data does not depend on the group, and PoCL compiles much faster for one work-item.
  const Command pocl({opencl_scenarios, "async", "1", "1"}, on_pocl);
  ASSERT_EQ(pocl.status, 0) << pocl.err;
  // Two groups each write 61 elements of each width, 34 lanes in all, of types that sum to 18
  // bytes.
  ASSERT_EQ(std::ranges::count(pocl.out, '\n'), 2 * 61 * 34 * 18);

  const SimulatedRun upstream = run_on_pi({"async", "4", "3"}, {"--async-header", upstream_header});
  const SimulatedRun own = run_on_pi({"async", "4", "3"});
  EXPECT_TRUE(upstream.out == pocl.out) << upstream.err;
  EXPECT_TRUE(own.out == pocl.out) << own.err;
  EXPECT_TRUE(run_on_pi({"async", "4", "3"}, better).out == pocl.out);

  const traces::Summary expected = upstream.summary();
  const traces::Summary actual = own.summary();
  ASSERT_EQ(expected.qpu_kernels.size(), 7);
  for (const auto& [name, profile] : expected.qpu_kernels) {
    EXPECT_EQ(actual.qpu_kernels.at(name).shapes, profile.shapes) << name;
  }
}

TEST(AsyncCopies, TakeTheDmasThatVc4cGenerates) {
  const auto shapes = [](const std::string& body) { return profile_of(run_body(body)).shapes; };
  const auto pairs = [](Bytes size, std::uint64_t count) {
    return ElementsAre(Pair(Shape{Access::read, 1, size}, count),
                       Pair(Shape{Access::write, 1, size}, count));
  };
  EXPECT_THAT(shapes(awaited("copy(scratch, in, 256, 0)")), pairs(64_B, 16));
  EXPECT_THAT(shapes(awaited("copy(scratch, in, 21, 0)")), pairs(28_B, 3));
  EXPECT_THAT(shapes(awaited("copy(scratch, in, n, 0)")), pairs(4_B, 256));
  EXPECT_THAT(shapes("__local int t[63];" + awaited("copy(t, in, 16, 0)")), pairs(64_B, 1));
  EXPECT_THAT(shapes("__local int t[62];" + awaited("copy(t, in, 16, 0)")),
              ElementsAre(Pair(Shape{Access::read, 16, 4_B}, 1)));
}

TEST(AsyncCopies, BetterOnesFillWholeRowsOnce) {
  const std::string body = awaited("copy(scratch, in, n, 0)");
  const SimulatedRun run = run_body(body, better, "4", "3");
  EXPECT_THAT(profile_of(run).shapes, ElementsAre(Pair(Shape{Access::read, 16, 64_B}, 1),
                                                  Pair(Shape{Access::write, 16, 64_B}, 1)));
  EXPECT_THAT(run.summary().findings, IsEmpty());
}

TEST(AsyncCopies, WasteIsAdvice) {
  COPYSIM_NEEDS(upstream_header, "upstream/_async.h under COPYSIM_SHARED_DIR");
  const Words header{"--async-header", upstream_header};
  const std::string plain = awaited("copy(scratch, in, 256, 0)");
  EXPECT_THAT(run_body(plain, header).summary().findings, IsEmpty());

  const SimulatedRun square = run_body(plain, header, "4", "3", "5");
  EXPECT_THAT(square.summary().findings,
              ElementsAre(finding(FindingKind::advice, "line 2", "4x3", "3 times")));
  EXPECT_EQ(profile_of(square).useful, 5_KiB);
  EXPECT_EQ(square.summary().transfers.at({Direction::d2d, Engine::vpm_dma}).bytes, 5_KiB * 3 * 2);

  EXPECT_THAT(run_body(awaited("strided_copy(scratch, in, 8, 2, 0)"), header).summary().findings,
              ElementsAre(finding(FindingKind::advice, "all 12 work-items", "12 times")));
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
  EXPECT_EQ(run_body(body, {"--async-header", header}, "1").out, "mine 256");

  const SimulatedRun broken = run_body(body, {"--async-header", folder.write("bad.h", "\noops")});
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

TEST(VideoCoreProfile, TracingEachDmaChangesNoTime) {
  const std::string body = awaited("copy(scratch, in, n, 0)");
  const SimulatedRun brief = run_body(body, {}, "4", "3", "3");
  const SimulatedRun detailed = run_body(body, {"--trace-dma"}, "4", "3", "3");
  std::uint64_t records = 0;
  detailed.each<traces::VpmDma>([&](const traces::VpmDma&) { ++records; });
  EXPECT_EQ(records, 3 * 3 * 256 * 2);
  EXPECT_EQ(read_file(detailed.result("summary.json")), read_file(brief.result("summary.json")));
  EXPECT_EQ(read_file(run_body(body, {}, "4", "3", "3").result("trace.jsonl")),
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
  for (const char* groups : {"1", "2"}) {
    expect_stop(run_body("if (get_local_id(0) > 6) barrier(0);", {}, "12", "1", groups), hang,
                "line 2", "only 5 of the group's 12");
  }
  for (const char* items : {"1", "12"}) {
    expect_stop(run_body("vc4cl_mutex_lock();", {}, items), hang, "line 2", "mutex");
  }
  expect_stop(run_body("while (n) {}", {"--set", "vc4.timeout_ms=10"}), hang, "loop");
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
