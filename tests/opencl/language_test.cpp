// Kernels that use the rest of OpenCL C. What they must give is worked out on the host.

#include <gmock/gmock.h>

#include <cmath>
#include <cstdint>

#include "tests/opencl/device.h"

namespace copysim::testing {
namespace {

using ::testing::ElementsAre;

class Language : public ::testing::Test, protected Device {
 protected:
  /// What `k(out, arguments...)` leaves in `count` zeroes, run once.
  template <class T>
  std::vector<T> result(std::size_t count, const std::string& source, auto... arguments) {
    cl_mem out = buffer(std::vector<T>(count));
    run(kernel(build(source), "k", out, arguments...), {1});
    return read<T>(out);
  }
};

TEST_F(Language, TakesEveryKindOfArgument) {
  struct Mixed {
    cl_char tag;
    cl_float4 vector;
    cl_int list[3];
  };
  EXPECT_THAT(
      result<int>(8, R"(
    typedef struct { char tag; float4 vector; int list[3]; } Mixed;
    __kernel void k(__global int* out, char c, ushort3 s, long l, Mixed m, __constant int* table,
                    __global int* nothing) {
      out[0] = c; out[1] = s.z; out[2] = l >> 33; out[3] = m.tag; out[4] = m.vector.w;
      m.list[m.tag] += 1;
      out[5] = m.list[table[2]]; out[6] = vload2(1, table).y; out[7] = nothing == 0;
    })",
                  cl_char{-3}, cl_ushort3{{1, 2, 60000}}, cl_long{5} << 33,
                  Mixed{2, {{0, 0, 0, 9}}, {10, 20, 30}}, buffer(counting<int>(4)), cl_mem{}),
      ElementsAre(-3, 60000, 5, 2, 9, 31, 3, 1));
}

TEST_F(Language, KeepsPointersInMemory) {
  EXPECT_THAT(result<int>(5, R"(
    __constant int primes[] = {2, 3, 5, 7};
    __constant int* __constant places[] = {primes + 3, primes};
    __constant struct { char c; short s[2]; } records[] = {{1, {2, 3}}, {4, {5, 6}}};
    typedef struct { __global int* at; int history[40]; } Writer;
    void put(Writer* w, int value) { w->history[value % 40] = value; *w->at++ = value; }
    __kernel void k(__global int* out, int one) {
      Writer writers[2] = {{0}, {out}};
      Writer* w = &writers[one];
      put(w, *places[one - 1]); put(w, places[one][2]); put(w, records[one].s[one]);
      put(w, w->history[4 + one] + w->history[one]); put(w, sizeof(w->at) == sizeof(size_t));
    })",
                          1),
              ElementsAre(7, 5, 6, 5, 1));
}

TEST_F(Language, HasTheMathsBuiltIns) {
  const float x = 1.25F;
  const std::vector<float> expected{std::sin(x),
                                    std::pow(x, 3.5F),
                                    std::log(x),
                                    std::atan2(x, 2.F),
                                    std::exp(x),
                                    0.25F,
                                    1,
                                    5,
                                    std::sqrt(x),
                                    x,
                                    255};
  EXPECT_THAT(result<float>(expected.size(), R"(
    __kernel void k(__global float* out, float x) {
      out[0] = sin((float4)x).w; out[1] = pow(x, 3.5f); out[2] = log(x); out[3] = atan2(x, 2.0f);
      out[4] = native_exp(x); out[5] = fract(x, out + 6); out[7] = length((float2)(3, 4) * floor(x));
      out[8] = sqrt(x);
      ushort bits; vstore_half(x, 0, (half*)&bits); out[9] = vload_half(0, (half*)&bits);
      out[10] = convert_uchar_sat(x * 1000);
    })",
                            x),
              ::testing::Pointwise(::testing::FloatNear(1e-5F), expected));
}

TEST_F(Language, HasTheIntegerBuiltInsAndSurvivesDivisionByZero) {
  EXPECT_THAT(result<int>(6, R"(
    __kernel void k(__global int* out, int zero, int big) {
      out[0] = mad_hi(big, 16, 1); out[1] = rotate(big, 3); out[2] = add_sat(big, big);
      out[3] = shuffle((int4)(5, 6, 7, 8), (uint2)(zero + 2, 0)).x; out[4] = popcount(big - 1);
      volatile int any = big / zero + (big * 2) % (zero - 1);
      out[5] = 1;
    })",
                          0, 1 << 30),
              ElementsAre(5, 2, INT32_MAX, 7, 30, 1));
}

TEST_F(Language, NumbersWorkItemsInThreeDimensions) {
  cl_mem out = buffer(std::vector<int>(4 * 6 * 4));
  const Sizes offset{1, 2, 3};
  const Sizes global{4, 6, 4};
  const Sizes local{2, 3, 2};
  cl_kernel made = kernel(build(R"(
    __kernel void k(__global int* out) {
      size_t at = 0;
      for (int d = get_work_dim() - 1; d >= 0; --d) {
        at = at * get_num_groups(d) * get_local_size(d) + get_group_id(d) * get_local_size(d) +
             get_local_id(d);
      }
      out[at] = get_global_id(0) - 1 + 4 * (get_global_id(1) - 2 + 6 * (get_global_id(2) - 3));
    })"),
                          "k", out);
  clEnqueueNDRangeKernel(queue, made, 3, offset.data(), global.data(), local.data(), 0, nullptr,
                         nullptr);
  EXPECT_EQ(read<int>(out), counting<int>(4 * 6 * 4));
}

TEST_F(Language, ReducesWithBarriersAndAtomics) {
  cl_mem totals = buffer(std::vector<int>(4));
  run(kernel(build(R"(
    __kernel void k(const __global int* in, __global int* totals, __local int* restrict sums) {
      __local int arrived;
      const size_t me = get_local_id(0);
      if (me == 0) arrived = 0;
      sums[me] = in[get_global_id(0)];
      for (size_t step = 4; step != 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < step) sums[me] += sums[me + step];
      }
      if (atomic_inc(&arrived) == 7) atomic_inc(totals + 1);
      if (me == 0) atomic_add(totals, sums[0]);
      atomic_max(totals + 2, in[get_global_id(0)]);
      int seen;
      volatile __global int* last = totals + 3;
      do seen = *last; while (atomic_cmpxchg(last, seen, seen + 2) != seen);
    })"),
             "k", buffer(counting<int>(800)), totals, Local{32}),
      {800}, {8});
  EXPECT_THAT(read<int>(totals), ElementsAre(799 * 800 / 2, 100, 799, 1600));
}

TEST_F(Language, HasVc4clsExtensions) {
  cl_mem out = buffer(std::vector<int>(7));
  run(kernel(build(R"(
    #pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
    #if cl_arm_core_id && cl_arm_integer_dot_product_accumulate_int16
    __kernel void k(__global int* out, int n) {
      const char4 a = (char4)(1, -2, 3, n), b = (char4)(5, 6, 7, -8);
      out[0] = arm_dot(a, b);
      out[1] = arm_dot((uchar4)255, (uchar4)n);
      out[2] = arm_dot_acc(a, b, 1000);
      out[3] = arm_dot_acc((short2)(-300, n), (short2)(200, 3), 1);
      out[4] = arm_dot_acc_sat(a, b, INT_MIN + n);
      out[5] = arm_get_core_id() + 1;
      counter32_t counter = (counter32_t)out + 6;
      atomic_inc(counter);
    }
    #endif)",
                   "-Werror"),
             "k", out, 10),
      {1});
  EXPECT_THAT(read<int>(out), ElementsAre(-66, 10200, 934, -59969, INT32_MIN, 1, 1));
}

TEST_F(Language, KeepsLocalMemoryUntilEveryRowOfAGroupHasReadIt) {
  cl_mem out = buffer(std::vector<int>(16));
  run(kernel(build(R"(
    __kernel void k(__global int* out, int n) {
      __local int shared[2];
      if (get_local_id(1) == 0) shared[get_local_id(0)] = get_group_id(0);
      barrier(CLK_LOCAL_MEM_FENCE);
      if (get_local_id(1) == 0) return;
      uint slow = n;
      for (int j = 0; j < n; ++j) slow = slow * slow | 1;
      if (slow != 0) out[get_global_id(0)] = ((volatile __local int*)shared)[get_local_id(0)] + 1;
    })"),
             "k", out, 500),
      {16, 2}, {2, 2});
  EXPECT_THAT(read<int>(out), ElementsAre(1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8));
}

TEST_F(Language, Prints) {
  ::testing::internal::CaptureStdout();
  result<int>(1, R"(
    __kernel void k(__global int* out, int n) {
      printf("%s|%5d|%u|%#x|%c|%.2f|%ld|100%%\n", "text", -n, -n, n, 'z', n / 4.0f, (long)n << 32);
      printf("%v4hhd|%2.1v2hlf|%v3hlu\n", (char4)(1, -2, 3, n), (float2)(0.5f, n), (uint3)(n));
    })",
              10);
  EXPECT_EQ(::testing::internal::GetCapturedStdout(),
            "text|  -10|4294967286|0xa|z|2.50|42949672960|100%\n1,-2,3,10|0.5,10.0|10,10,10\n");
}

}  // namespace
}  // namespace copysim::testing
