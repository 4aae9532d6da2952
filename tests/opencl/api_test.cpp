// An ordinary OpenCL program. What it expects comes from the OpenCL 1.2 specification.

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <thread>

#include "tests/opencl/device.h"

namespace copysim::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Triple = std::array<std::size_t, 3>;

const std::string increment = "__kernel void k(__global int* p) { ++p[get_global_id(0)]; }";

class Api : public ::testing::Test, protected Device {};

cl_int status_of(cl_event event) {
  cl_int status = 0;
  clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  return status;
}

TEST_F(Api, FillsAndCopiesWithinBounds) {
  cl_mem memory = buffer(counting<short>(10));
  const std::array<short, 2> pattern{-1, -2};
  EXPECT_EQ(clEnqueueFillBuffer(queue, memory, &pattern, 4, 4, 12, 0, nullptr, nullptr), 0);
  EXPECT_EQ(clEnqueueCopyBuffer(queue, memory, memory, 0, 16, 4, 0, nullptr, nullptr), 0);
  EXPECT_THAT(read<short>(memory), ElementsAre(0, 1, -1, -2, -1, -2, -1, -2, 0, 1));
  EXPECT_EQ(clEnqueueCopyBuffer(queue, memory, memory, 0, 2, 4, 0, nullptr, nullptr),
            CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(clEnqueueCopyBuffer(queue, memory, memory, 0, 18, 4, 0, nullptr, nullptr),
            CL_INVALID_VALUE);
}

TEST_F(Api, MovesRectangles) {
  cl_mem memory = buffer(counting<char>(64));
  const Triple corner{1, 2, 1};
  const Triple zero{};
  const Triple region{2, 2, 2};
  std::vector<char> host(8);
  ASSERT_EQ(clEnqueueReadBufferRect(queue, memory, CL_TRUE, corner.data(), zero.data(),
                                    region.data(), 4, 16, 0, 0, host.data(), 0, nullptr, nullptr),
            CL_SUCCESS);
  EXPECT_THAT(host, ElementsAre(25, 26, 29, 30, 41, 42, 45, 46));

  cl_mem wide = buffer(std::vector<char>(12));
  clEnqueueWriteBufferRect(queue, wide, CL_FALSE, zero.data(), zero.data(), region.data(), 3, 0, 0,
                           0, host.data(), 0, nullptr, nullptr);
  EXPECT_THAT(read<char>(wide), ElementsAre(25, 26, 0, 29, 30, 0, 41, 42, 0, 45, 46, 0));

  // Columns of one buffer interleave without overlapping.
  const Triple column{1, 4, 1};
  const Triple third{2, 0, 0};
  EXPECT_EQ(clEnqueueCopyBufferRect(queue, wide, wide, zero.data(), third.data(), column.data(), 3,
                                    0, 3, 0, 0, nullptr, nullptr),
            CL_SUCCESS);
  EXPECT_THAT(read<char>(wide), ElementsAre(25, 26, 25, 29, 30, 29, 41, 42, 41, 45, 46, 45));
}

TEST_F(Api, MapsTheProgramsOwnMemory) {
  std::vector<int> host{1, 2, 3};
  cl_mem memory = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 12, host.data(), nullptr);
  run(kernel(build(increment), "k", memory), {3});
  auto* mapped = static_cast<int*>(clEnqueueMapBuffer(
      queue, memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 4, 8, 0, nullptr, nullptr, nullptr));
  ASSERT_EQ(mapped, &host[1]);
  mapped[0] += mapped[1];
  clEnqueueUnmapMemObject(queue, memory, mapped, 0, nullptr, nullptr);
  EXPECT_THAT(read<int>(memory), ElementsAre(2, 7, 4));
}

TEST_F(Api, ASubBufferKeepsItsParentAlive) {
  cl_mem whole = buffer(counting<int>(64));
  bool is_gone = false;
  clSetMemObjectDestructorCallback(
      whole, [](cl_mem, void* flag) { *static_cast<bool*>(flag) = true; }, &is_gone);
  const cl_buffer_region region{128, 8};
  cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
  clReleaseMemObject(whole);
  run(kernel(build(increment), "k", part), {2});
  EXPECT_THAT(read<int>(part), ElementsAre(33, 34));
  EXPECT_FALSE(is_gone);
  clReleaseMemObject(part);
  EXPECT_TRUE(is_gone);
}

TEST_F(Api, AUserEventHoldsUpOnlyItsOwnQueue) {
  cl_mem memory = buffer(std::vector<int>{1});
  cl_event gate = clCreateUserEvent(context, nullptr);
  cl_event written = nullptr;
  const int seven = 7;
  clEnqueueWriteBuffer(new_queue(), memory, CL_FALSE, 0, 4, &seven, 1, &gate, &written);
  std::atomic<int> calls = 0;
  const auto count = [](cl_event, cl_int, void* total) {
    ++*static_cast<std::atomic<int>*>(total);
  };
  clSetEventCallback(written, CL_COMPLETE, count, &calls);

  EXPECT_THAT(read<int>(memory), ElementsAre(1));
  EXPECT_EQ(calls, 0);
  clSetUserEventStatus(gate, CL_COMPLETE);
  while (status_of(written) != CL_COMPLETE) continue;
  EXPECT_THAT(read<int>(memory), ElementsAre(7));
  EXPECT_EQ(calls, 1);
}

TEST_F(Api, AFailedEventFailsWhatWaitsForIt) {
  cl_event gate = clCreateUserEvent(context, nullptr);
  cl_event marker = nullptr;
  clEnqueueMarkerWithWaitList(queue, 1, &gate, &marker);
  clSetUserEventStatus(gate, -1);
  EXPECT_EQ(clWaitForEvents(1, &marker), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_LT(status_of(marker), 0);
}

TEST_F(Api, ThreadsShareAContext) {
  cl_program shared = build(increment);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int count = 0; count < 4; ++count) {
    threads.emplace_back([shared, own = static_cast<const Device&>(*this)]() mutable {
      own.queue = own.new_queue();
      cl_mem memory = own.buffer(std::vector<int>(24));
      for (int round = 0; round < 10; ++round) own.run(kernel(shared, "k", memory), {24});
      EXPECT_THAT(own.read<int>(memory), Each(10));
    });
  }
}

TEST_F(Api, ProfilingAgreesWithTheHostsClock) {
  cl_kernel made = kernel(build(increment), "k", buffer(std::vector<int>(12000)));
  cl_event event = nullptr;
  const auto before = std::chrono::steady_clock::now();
  enqueue(made, {12000}, {12}, &event);
  clWaitForEvents(1, &event);
  const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - before;

  std::array<cl_ulong, 4> times{};
  for (cl_uint step = 0; step < 4; ++step) {
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED + step, 8, &times[step], nullptr);
  }
  EXPECT_TRUE(std::ranges::is_sorted(times));
  EXPECT_LT(times[3] - times[0], waited.count());
  EXPECT_GT(times[3] - times[2], waited.count() * 0.9);
}

TEST_F(Api, RefusesGroupsThatDoNotFit) {
  cl_kernel made = kernel(build(increment), "k", buffer(std::vector<int>(64)));
  EXPECT_EQ(enqueue(made, {13}, {13}), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(enqueue(made, {4, 4}, {4, 4}), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(enqueue(made, {10}, {4}), CL_INVALID_WORK_GROUP_SIZE);
}

TEST_F(Api, ChoosesTheGroupAsVc4clDoes) {
  const std::string source = R"(
    __kernel void k(__global int* sizes) { for (int d = 0; d < 3; ++d) sizes[d] = get_local_size(d); })";
  cl_mem sizes = buffer(std::vector<int>(3));
  const auto group_for = [&](cl_kernel made, const Sizes& global) {
    run(made, global);
    return read<int>(sizes);
  };
  cl_kernel any = kernel(build(source), "k", sizes);
  EXPECT_EQ(group_for(any, {17, 120}), (std::vector{1, 1, 1}));
  EXPECT_EQ(group_for(any, {4, 30}), (std::vector{4, 1, 1}));
  EXPECT_EQ(group_for(any, {100}), (std::vector{10, 1, 1}));
  EXPECT_EQ(group_for(any, {2, 3, 2}), (std::vector{2, 3, 2}));

  cl_kernel fixed =
      kernel(build("__attribute__((reqd_work_group_size(2, 3, 1)))" + source), "k", sizes);
  EXPECT_EQ(group_for(fixed, {24, 6}), (std::vector{2, 3, 1}));
  EXPECT_EQ(enqueue(fixed, {24, 7}, {}), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(enqueue(fixed, {24}, {}), CL_INVALID_WORK_GROUP_SIZE);
}

TEST_F(Api, TheBuildLogSaysWhatIsWrong) {
  const auto log_of = [&](const std::string& source, cl_int expected, const char* options = "") {
    cl_program bad = program(source);
    EXPECT_EQ(clBuildProgram(bad, 0, nullptr, options, nullptr, nullptr), expected);
    return log(bad);
  };
  constexpr cl_int failure = CL_BUILD_PROGRAM_FAILURE;
  EXPECT_THAT(log_of("__kernel void k() {\n  oops;\n}", failure), HasSubstr(":2:3: error"));
  EXPECT_THAT(log_of("void f(int); __kernel void k() { f(1); }", failure), HasSubstr("f is not"));
  EXPECT_THAT(log_of("void f() { f(); } __kernel void k() { f(); }", failure),
              HasSubstr("recursive"));
  EXPECT_THAT(log_of("__kernel void k(__global double* p) { *p = 1; }", failure),
              HasSubstr("fp64"));
  EXPECT_THAT(log_of("__kernel void k(__read_only image2d_t i) {}", failure), HasSubstr("images"));
  EXPECT_THAT(log_of("__kernel void k(__global long* g, __local long* l) {"
                     "  async_work_group_copy(l, g, 1, 0); }",
                     failure),
              HasSubstr("async_work_group_copy"));
  EXPECT_THAT(log_of("", CL_INVALID_BUILD_OPTIONS, "--nonsense"), HasSubstr("--nonsense"));
}

TEST_F(Api, LinksObjectsAndReloadsBinaries) {
  cl_program header = program("int twice(int);");
  const char* name = "lib/twice.h";
  const std::array objects{
      program("int twice(int x) { return FACTOR * x; }"),
      program("#include \"lib/twice.h\"\n__kernel void k(__global int* p) { *p = twice(*p); }")};
  for (cl_program object : objects) {
    ASSERT_EQ(
        clCompileProgram(object, 0, nullptr, "-D FACTOR=2", 1, &header, &name, nullptr, nullptr),
        CL_SUCCESS);
  }
  cl_program linked =
      clLinkProgram(context, 0, nullptr, "", 2, objects.data(), nullptr, nullptr, nullptr);
  std::size_t size = 0;
  clGetProgramInfo(linked, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
  std::vector<unsigned char> binary(size);
  const unsigned char* bytes = binary.data();
  clGetProgramInfo(linked, CL_PROGRAM_BINARIES, sizeof bytes, static_cast<void*>(&bytes), nullptr);

  cl_program loaded = clCreateProgramWithBinary(context, 1, &id, &size, &bytes, nullptr, nullptr);
  ASSERT_EQ(clBuildProgram(loaded, 0, nullptr, nullptr, nullptr, nullptr), CL_SUCCESS);
  cl_mem memory = buffer(std::vector<int>{21});
  run(kernel(loaded, "k", memory), {1});
  EXPECT_THAT(read<int>(memory), ElementsAre(42));

  cl_int code = CL_SUCCESS;
  size /= 2;
  clCreateProgramWithBinary(context, 1, &id, &size, &bytes, nullptr, &code);
  EXPECT_EQ(code, CL_INVALID_BINARY);
}

}  // namespace
}  // namespace copysim::testing
