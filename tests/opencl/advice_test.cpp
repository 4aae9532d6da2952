// Each test makes the change that a piece of advice asks for, and measures the gain.

#include <fmt/core.h>

#include <regex>

#include "tests/opencl/pi_run.h"

namespace copysim::testing {
namespace {

using ::testing::Contains;
using ::testing::IsEmpty;
using ::testing::Not;
using traces::FindingKind;

/// More groups than advice samples, so that it has to scale its gain.
constexpr Launch many_groups{.groups = 40, .ints = 1 << 17};

struct Version {
  std::string source;
  Launch launch = many_groups;
};

/// `change` is part of the advice's text.
void expect_stated_gain(const std::string& rule, const std::string& change, const Version& before,
                        const Version& after) {
  const SimulatedRun run = run_source(before.source, before.launch);
  const std::regex advice("advice: .*" + change + R"(.* would save about ([\d.]+) (us|ms|s) .*\[)" +
                          rule);
  std::smatch match;
  ASSERT_TRUE(std::regex_search(run.err, match, advice)) << run.err;
  const double stated = std::stod(match[1]) * (match[2] == "us"   ? 1e3
                                               : match[2] == "ms" ? 1e6
                                                                  : 1e9);

  const SimulatedRun changed = run_source(after.source, after.launch);
  const FractionalTime gain = profile_of(run).busy - profile_of(changed).busy;
  fmt::print("{}: stated {:.0f} us, gained {:.0f} us, {:+.1f}%\n", rule, stated / 1e3,
             gain.count() / 1e3, 100 * (gain.count() / stated - 1));
  EXPECT_NEAR(gain.count() / stated, 1, 0.1);
  EXPECT_THAT(changed.summary().findings,
              Not(Contains(finding(FindingKind::advice, change, rule))));
}

/// Each group moves `count` elements into `tile`, and out again.
std::string through(const std::string& tile, const std::string& type, int count) {
  const std::string offset = fmt::format("+ get_group_id(0) * {}", count);
  return awaited(fmt::format("copy((__local {0}*){1}, (__global {0}*)in {2}, {3}, 0)", type, tile,
                             offset, count)) +
         awaited(fmt::format("copy((__global {0}*)out {2}, (__local {0}*){1}, {3}, 0)", type, tile,
                             offset, count));
}

TEST(PiAdvice, WiderVectors) {
  expect_stated_gain("narrow-dma", "vectors of 64 bytes",
                     {kernel_with(through("scratch", "int", 256))},
                     {kernel_with(through("scratch", "int16", 16))});
  expect_stated_gain("narrow-dma", "vectors of 8 bytes",
                     {kernel_with(through("scratch", "int", 30))},
                     {kernel_with(through("scratch", "int2", 15))});
}

TEST(PiAdvice, WiderVectorsThatBringATileIntoTheVpm) {
  const Version narrow{kernel_with("__local int t[256];" + through("t", "int", 256))};
  for (const std::string tile : {"__local int t[256];", "__local int16 t[16];"}) {
    expect_stated_gain("narrow-dma", "vectors of 64 bytes", narrow,
                       {kernel_with(tile + through("t", "int16", 16))});
  }
}

TEST(PiAdvice, AVariableInThePlaceOfALocalArgument) {
  const std::string sums = R"(
    t[get_local_id(0)] = in[get_global_id(0)] + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = 0;
    for (int j = 0; j < n; ++j) sum += t[(j + sum) & 7];
    out[get_global_id(0)] = sum;)";
  expect_stated_gain("tile-in-ram", "as 12 elements of 4 bytes",
                     {kernel_with("__local int* t = scratch;" + sums)},
                     {kernel_with("__local int t[12];" + sums)});
}

TEST(PiAdvice, ASmallerTileThatFitsTheVpm) {
  const std::string halves = R"(
    __local int16 t[32];
    const size_t first = get_group_id(0) * 32;
    event_t both = async_work_group_copy(t, (__global int16*)in + first, 16, 0);
    both = async_work_group_copy(t + 16, (__global int16*)in + first + 16, 16, both);
    wait_group_events(1, &both);)";
  expect_stated_gain("tile-in-ram",
                     "32 elements of 64 bytes, for 2 times as many groups, with at most 16",
                     {kernel_with("__local int16 t[64];" + through("t", "int16", 64))},
                     {kernel_with(halves + awaited("copy((__global int16*)out + first, t, 32, 0)")),
                      {.groups = 80, .ints = many_groups.ints}});
}

TEST(PiAdvice, OneWorkItemForACopy) {
  const std::string plain = kernel_with(through("scratch", "int", 64));
  expect_stated_gain("repeated-copy", "3 of the 12 work-items of a 4x3 group",
                     {plain, {4, 3, many_groups.groups, many_groups.ints}}, {plain});
  expect_stated_gain("repeated-copy", "all 12 work-items",
                     {kernel_with(awaited("strided_copy(scratch, in, n, 2, 0)"))}, {kernel_with(R"(
    if (get_local_id(0) == 0) for (int j = 0; j < n; ++j) scratch[j] = in[2 * j];
    barrier(CLK_LOCAL_MEM_FENCE);)")});
}

TEST(PiAdvice, FewerBarriers) {
  const auto with = [](const std::string& barrier) {
    return Version{kernel_with("__local int t[12];" + awaited("copy(t, in, 12, 0)") + barrier +
                               "out[get_global_id(0)] = t[get_local_id(0)] + 1;")};
  };
  expect_stated_gain("needless-barriers", "one barrier fewer",
                     with("\nbarrier(CLK_LOCAL_MEM_FENCE);"), with(""));

  const std::string copies = kernel_with("__local int16 t[16];" + through("t", "int16", 16));
  expect_stated_gain("needless-barriers", "groups of one", {copies},
                     {"__attribute__((reqd_work_group_size(1, 1, 1)))" + copies,
                      {1, 1, many_groups.groups, many_groups.ints}});
}

TEST(PiAdvice, IsLeftOutWhereTheChangeWouldDeadlock) {
  const SimulatedRun run = run_body(R"(
    if (get_local_id(0) == 0) {
      barrier(CLK_LOCAL_MEM_FENCE);
      barrier(CLK_LOCAL_MEM_FENCE);
    } else {
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int j = 0; j < n; ++j) out[get_global_id(0) * n + j] = j;
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    *in = 1;)",
                                    many_groups);
  const auto divergent = finding(FindingKind::hazard, "[divergent-barrier]");
  EXPECT_THAT(run.summary().findings,
              ::testing::ElementsAre(divergent, divergent,
                                     finding(FindingKind::advice, "[scalar-stores]")));
}

TEST(PiAdvice, VectorsForScalarStoresInALoop) {
  const std::string start = "const int first = get_global_id(0) * n; int sum = 0;";
  expect_stated_gain("scalar-stores", "vectors of 64 bytes", {kernel_with(start + R"(
    for (int j = 0; j < n; ++j) out[first + j] = sum += in[first + j];)")},
                     {kernel_with(start + R"(
    for (int j = 0; j < n; j += 16) {
      int16 sums;
      for (int lane = 0; lane < 16; ++lane) sums[lane] = sum += in[first + j + lane];
      vstore16(sums, 0, out + first + j);
    })")});
}

TEST(PiAdvice, AVectorForNeighbouringStores) {
  const std::string start = "const int i = get_global_id(0); __global int* own = out + 4 * i;";
  expect_stated_gain("scalar-stores", "storing vectors of 16 bytes",
                     {kernel_with(start + "own[0] = i; own[1] = n; own[2] = i + n; own[3] = 0;")},
                     {kernel_with(start + "vstore4((int4)(i, n, i + n, 0), 0, own);")});
}

TEST(PiAdvice, IsNotGivenWhereNothingIsWasted) {
  for (const char* body : {
           "out[get_global_id(0)] = in[get_global_id(0)] + 1;",
           // Its stores are not neighbours.
           "for (int j = 0; j < n; ++j) out[j * 480 + get_global_id(0)] = j;",
           // Unrolled, each round's first barrier follows another, but not in the first round.
           R"(__local int t[12]; int sum = t[11 - get_local_id(0)];
              for (int j = 0; j < 2; ++j) {
                barrier(CLK_LOCAL_MEM_FENCE);
                t[get_local_id(0)] = sum + j;
                barrier(CLK_LOCAL_MEM_FENCE);
              }
              out[get_global_id(0)] = t[11 - get_local_id(0)] + 1;)",
       }) {
    EXPECT_THAT(run_body(body, many_groups).summary().findings, IsEmpty()) << body;
  }
}

}  // namespace
}  // namespace copysim::testing
