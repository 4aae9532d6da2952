// The model against the real compiler. The expected counts are those of VC4C 3d89be8 with its
// default options, taken in its emulator.

#include <fmt/core.h>

#include "tests/opencl/pi_run.h"

namespace copysim::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;
using traces::Access;

struct Dmas {
  std::uint64_t count = 0;
  std::uint64_t rows = 1;
  Bytes row_bytes = 4_B;
};

/// For one group of 12.
struct Compiled {
  std::string name;
  std::string source;
  Dmas loads;
  Dmas stores;
  Bytes tmu_bytes;
  std::uint64_t locks = 0;
  std::uint64_t barriers = 0;
  double first_instructions = 0;
  double middle_instructions = 0;
  Launch launch{.groups = 2, .ints = 8192};

  friend std::ostream& operator<<(std::ostream& out, const Compiled& row) {
    return out << row.name;
  }
};

std::string tile_kernel(const std::string& type, const std::string& count,
                        const std::string& load) {
  return fmt::format(R"(
    __kernel void k(const __global {0}* in, __global {0}* out, int n) {{
      __local {0} tile[1024 / sizeof({0})];
      const size_t first = get_group_id(0) * (1024 / sizeof({0}));
      {1} {2}
    }})",
                     type, awaited(load), awaited("copy(out + first, tile, " + count + ", 0)"));
}

std::string dense_tile_kernel(const std::string& type, const std::string& count) {
  return tile_kernel(type, count, "copy(tile, in + first, " + count + ", 0)");
}

std::string product_kernel(const std::string& type) {
  return fmt::format(R"(
    __kernel void k(const __global {0}* a, const __global {0}* b, __global {0}* c) {{
      const size_t i = get_global_id(0);
      c[i] = a[i] * b[i];
    }})",
                     type);
}

std::string reversing_kernel(const std::string& parameter, const std::string& variable) {
  return fmt::format(R"(
    __kernel void k(const __global float* a, __global float* c {}) {{
      {}
      t[get_local_id(0)] = a[get_global_id(0)] * 2;
      barrier(CLK_LOCAL_MEM_FENCE);
      c[get_global_id(0)] = t[11 - get_local_id(0)] + 1;
    }})",
                     parameter, variable);
}

std::string running_sum_kernel(const std::string& inside, const std::string& after) {
  return fmt::format(R"(
    __kernel void k(const __global float* x, const __global int* y, __global float* z) {{
      const int count = y[256], first = get_global_id(0) * count;
      float sum = 0;
      for (int j = 0; j < count; ++j) {{ sum += x[first + j]; {} }}
      {}
    }})",
                     inside, after);
}

const Dmas whole_tile{1, 16, 64_B};
const std::string float16_tiles = dense_tile_kernel("float16", "16");
const std::string int_tiles = dense_tile_kernel("int", "256");
const std::string strided =
    tile_kernel("int", "256", "strided_copy(tile, in + 2 * first, 256, 2, 0)");
const std::string local_argument = reversing_kernel(", __local float* t", "");
const std::string local_array = reversing_kernel("", "__local float t[12];");
const std::string store_each = running_sum_kernel("z[first + j] = sum;", "");
const std::string store_last = running_sum_kernel("", "z[first + count - 1] = sum;");
const Bytes summed = 4_B * 12 * 257;
const std::string constant = "__kernel void k(__global int* c) { c[get_global_id(0)] = 7; }";
const std::string assignment =
    "__kernel void k(__global int* a, __global int* c) { int i = get_global_id(0); c[i] = a[i]; }";

const std::vector<Compiled> compiled_kernels{
    {"float16_tiles", float16_tiles, whole_tile, whole_tile, 0_B, 2, 3, 552, 235},
    {"int_tiles", int_tiles, {512}, {512}, 0_B, 2, 3, 11304, 237},
    {"group_4x3", int_tiles, {1536}, {1536}, 0_B, 6, 3, 11304, 237, {4, 3, 2}},
    {"run_time_count", dense_tile_kernel("int", "n"), {512}, {512}, 0_B, 2, 3, 11303, 236},
    {"strided", strided, {3328}, {3328}, 0_B, 3073, 3, 13344, 7658},
    {"float_product", product_kernel("float"), {}, {12}, 96_B, 12, 0, 47, 47},
    {"float16_product", product_kernel("float16"), {}, {12, 1, 64_B}, 1536_B, 12, 0, 48, 48},
    {"local_argument", local_argument, {12}, {24}, 48_B, 36, 2, 392, 194},
    {"local_array", local_array, {}, {12}, 48_B, 36, 2, 387, 189},
    {"stores_in_a_loop", store_each, {}, {3072}, summed, 3072, 1, 7121, 7022},
    {"store_after_a_loop", store_last, {}, {12}, summed, 12, 1, 4829, 4730},
    {"empty", "__kernel void k(__global int* c) {}", {}, {}, 0_B, 0, 0, 17, 17},
    {"constant", constant, {}, {12}, 0_B, 12, 0, 28, 28},
    {"assignment", assignment, {12}, {12}, 0_B, 12, 0, 33, 33},
};

class Vc4cKernel : public ::testing::TestWithParam<Compiled> {};

TEST_P(Vc4cKernel, HasTheRealCompilersCounts) {
  const Compiled& real = GetParam();
  const traces::QpuTotals profile = profile_of(run_source(real.source, real.launch));
  const std::uint64_t groups = real.launch.groups;
  std::map<Shape, std::uint64_t> shapes;
  for (const auto& [access, dmas] :
       {std::pair{Access::read, real.loads}, std::pair{Access::write, real.stores}}) {
    if (dmas.count != 0) shapes[{access, dmas.rows, dmas.row_bytes}] = dmas.count * groups;
  }
  EXPECT_EQ(profile.shapes, shapes);
  EXPECT_EQ(profile.tmu_bytes, real.tmu_bytes * groups);
  EXPECT_EQ(profile.all_qpus().mutex_acquisitions, real.locks * groups);
  EXPECT_EQ(profile.barriers, real.barriers * groups);
  for (const auto& [item, expected] :
       {std::pair{0, real.first_instructions}, std::pair{5, real.middle_instructions}}) {
    const double instructions = static_cast<double>(profile.qpus.at(item).instructions) / groups;
    fmt::print("{}, work-item {}: {} instructions for {}, {:+.1f}%\n", real.name, item,
               instructions, expected, 100 * (instructions / expected - 1));
    EXPECT_NEAR(instructions / expected, 1, 0.15);
  }
}

INSTANTIATE_TEST_SUITE_P(Measured, Vc4cKernel, ::testing::ValuesIn(compiled_kernels),
                         ::testing::PrintToStringParamName());

std::uint64_t barriers_in(const std::string& body) {
  const std::string ids = "const int i = get_global_id(0), l = get_local_id(0);";
  return profile_of(run_body(ids + body, {.ints = 8192})).barriers;
}

TEST(Vc4cGroups, OverlapWhereEachWorkItemKeepsToItsElements) {
  for (const char* body :
       {"out[i] = 1;", "out[2 * i] = 1;", "out[i + 1] = 1;", "out[i + n] = 1;",
        "vstore4((int4)n, i, out);", "out[get_group_id(0)] = 1;", "atomic_inc(out);"}) {
    EXPECT_EQ(barriers_in(body), 0) << body;
  }
  EXPECT_EQ(
      barriers_in("__local int t[12]; t[l] = n; barrier(CLK_LOCAL_MEM_FENCE); out[i] = t[l] + 1;"),
      1);
}

TEST(Vc4cGroups, EndWithABarrierOtherwise) {
  for (const char* body :
       {"out[i * n] = 1;", "out[get_global_id(1) * n + i] = 1;",
        "out[2 * i] = 1; out[2 * i + 1] = n;", "for (int j = 0; j < n; ++j) out[i * n + j] = j;"}) {
    EXPECT_EQ(barriers_in(body), 1) << body;
  }
  for (const std::string other : {"11 - l", "l + 1"}) {
    EXPECT_EQ(barriers_in("__local int t[13]; t[l] = n; barrier(CLK_LOCAL_MEM_FENCE); out[i] = t[" +
                          other + "] + 1;"),
              2);
  }
  EXPECT_EQ(barriers_in(awaited("copy(scratch, in, 8, 0)")), 2);
}

/// The counts of one more barrier.
struct BarrierCost {
  BarrierCost(int items, const std::string& attribute) {
    const auto with = [&](int count) {
      std::string body;
      for (int done = 0; done < count; ++done) body += "barrier(CLK_LOCAL_MEM_FENCE);";
      return profile_of(run_source(attribute + kernel_with(body), {.x = items}));
    };
    const traces::QpuTotals few = with(10);
    const traces::QpuTotals many = with(30);
    // An instruction takes 4 clocks at 300 MHz.
    round = static_cast<double>((many.busy - few.busy).count()) / 20 * 0.3 / 4;
    for (int item = 0; item < items; ++item) {
      instructions.push_back(
          static_cast<double>(many.qpus.at(item).instructions - few.qpus.at(item).instructions) /
          20);
    }
  }

  double round = 0;
  std::vector<double> instructions;
};

TEST(Vc4cBarrier, TakesAsLongAsTheRealOne) {
  const BarrierCost twelve(12, "");
  EXPECT_NEAR(twelve.round / 170, 1, 0.1);
  EXPECT_NEAR(BarrierCost(4, "").round / 74, 1, 0.1);
  EXPECT_NEAR(BarrierCost(2, "").round / 60, 1, 0.1);
  EXPECT_EQ(twelve.instructions[0], 166);
  EXPECT_EQ(twelve.instructions[5], 67);
  EXPECT_EQ(twelve.instructions[11], 58);
  EXPECT_EQ(BarrierCost(12, "__attribute__((reqd_work_group_size(12, 1, 1)))").instructions[5],
            67 - 15);
}

TEST(Vc4cLoads, WaitOnceForEachTmuRequest) {
  const auto requests = [](const std::string& sum) {
    const auto time = [&](const char* latency) {
      return profile_of(run_body("const int i = get_global_id(0); scratch[0] = " + sum + ";",
                                 {.x = 1}, {"--set", std::string{"vc4.tmu_hit_clocks="} + latency}))
          .busy;
    };
    // 300 clocks are a microsecond.
    return std::chrono::round<std::chrono::microseconds>(time("300") - time("0")).count();
  };
  EXPECT_EQ(requests("in[i] * out[i]"), 2);
  EXPECT_EQ(requests("in[4 * i] + in[4 * i + 1] + in[4 * i + 2] + in[4 * i + 3]"), 4);
  EXPECT_EQ(requests("in[i] + in[i + n] + in[i + 2 * n] + in[i + 3 * n]"), 1);
}

auto pairs_of(Bytes size, std::uint64_t count) {
  return ElementsAre(Pair(Shape{Access::read, 1, size}, count),
                     Pair(Shape{Access::write, 1, size}, count));
}

TEST(Vc4cCopies, MoveAnElementInEachDmaFromRamToRam) {
  const auto shapes = [](const std::string& type) {
    return profile_of(run_body(fmt::format("__local {} t[63];", type) +
                               awaited("copy(t, (__global " + type + "*)in, 63, 0)")))
        .shapes;
  };
  EXPECT_THAT(shapes("uchar"), pairs_of(1_B, 63));
  EXPECT_THAT(shapes("float3"), pairs_of(12_B, 63));
  EXPECT_THAT(shapes("float4"), pairs_of(16_B, 63));
  EXPECT_THAT(shapes("float16"), pairs_of(64_B, 63));
  EXPECT_THAT(profile_of(run_body(awaited("copy(scratch, in, 256, 0)"))).shapes,
              pairs_of(4_B, 256));
}

TEST(Vc4cCopies, MoveWidePiecesWhereTheIntrinsicGetsALiteral) {
  const auto shapes = [](const std::string& count) {
    return profile_of(run_body("vc4cl_dma_copy(scratch, in, " + count + ");", {.x = 1})).shapes;
  };
  EXPECT_THAT(shapes("256"), pairs_of(64_B, 16));
  EXPECT_THAT(shapes("21"), pairs_of(28_B, 3));
  EXPECT_THAT(shapes("n"), pairs_of(4_B, 256));
}

TEST(Vc4cCopies, TakeARowForEachElementInTheVpm) {
  EXPECT_THAT(profile_of(run_body("__local int t[62];" + awaited("copy(t, in, 16, 0)"))).shapes,
              ElementsAre(Pair(Shape{Access::read, 16, 4_B}, 1)));
  EXPECT_THAT(
      profile_of(run_source(tile_kernel("uchar16", "16", "copy(tile, in, 16, 0)"))).shapes,
      ElementsAre(Pair(Shape{Access::read, 16, 16_B}, 1), Pair(Shape{Access::write, 4, 64_B}, 1)));
}

}  // namespace
}  // namespace copysim::testing
