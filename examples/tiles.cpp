// Moves 1 MiB through local tiles in five ways, and prints what OpenCL's profiling says of each.
// Try: copysim run -m rpi3 -- build/examples/tiles
// Given the path of faster_async.h, it includes that in the kernels.

#include <CL/cl.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

namespace {

const char* source = R"(
#define MOVE(name, Type, count, load)                                            \
  __kernel void name(const __global Type* in, __global Type* out, int n) {       \
    __local Type tile[1024 / sizeof(Type)];                                      \
    const size_t first = get_group_id(0) * (1024 / sizeof(Type));                \
    event_t event = load;                                                        \
    wait_group_events(1, &event);                                                \
    event = async_work_group_copy(out + first, tile, count, 0);                  \
    wait_group_events(1, &event);                                                \
  }
MOVE(float16_tiles, float16, 16, async_work_group_copy(tile, in + first, 16, 0))
MOVE(int_tiles, int, 256, async_work_group_copy(tile, in + first, 256, 0))
MOVE(group_4x3, int, 256, async_work_group_copy(tile, in + first, 256, 0))
MOVE(run_time_count, int, n, async_work_group_copy(tile, in + first, n, 0))
MOVE(strided, int, 256, async_work_group_strided_copy(tile, in + 2 * first, 256, 2, 0))
)";

constexpr std::size_t tile_count = 1024;
constexpr cl_int tile_ints = 256;

struct Way {
  const char* kernel;
  std::array<std::size_t, 2> group;
  std::size_t stride;
};

void check(cl_int code, const char* action) {
  if (code == CL_SUCCESS) return;
  std::fprintf(stderr, "cannot %s: OpenCL error %d\n", action, code);
  std::exit(1);
}

double milliseconds_of(cl_event event) {
  cl_ulong start = 0;
  cl_ulong end = 0;
  clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr);
  clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr);
  return static_cast<double>(end - start) / 1e6;
}

}  // namespace

int main(int argc, char** argv) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr), "find a platform");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "find a device");
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue =
      clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, nullptr);
  const std::string include = argc > 1 ? "#define FASTER_ASYNC_IN_KERNEL\n#include \"" +
                                             std::string{argv[1]} + "\"\n#line 1\n"
                                       : "";
  std::array texts{include.c_str(), source};
  cl_program program =
      clCreateProgramWithSource(context, texts.size(), texts.data(), nullptr, nullptr);
  check(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr), "build the kernels");

  std::vector<cl_int> output(tile_count * tile_ints);
  std::vector<cl_int> input(2 * output.size());
  std::iota(input.begin(), input.end(), 0);
  const std::size_t size = output.size() * sizeof(cl_int);
  cl_mem in = clCreateBuffer(context, CL_MEM_READ_ONLY, 2 * size, nullptr, nullptr);
  check(clEnqueueWriteBuffer(queue, in, CL_TRUE, 0, 2 * size, input.data(), 0, nullptr, nullptr),
        "upload");

  for (const Way& way :
       {Way{"float16_tiles", {12, 1}, 1}, Way{"int_tiles", {12, 1}, 1}, Way{"group_4x3", {4, 3}, 1},
        Way{"run_time_count", {12, 1}, 1}, Way{"strided", {12, 1}, 2}}) {
    cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, size, nullptr, nullptr);
    cl_kernel kernel = clCreateKernel(program, way.kernel, nullptr);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<void*>(&in));
    clSetKernelArg(kernel, 1, sizeof(cl_mem), static_cast<void*>(&out));
    clSetKernelArg(kernel, 2, sizeof tile_ints, &tile_ints);
    const std::array range{tile_count * way.group[0], way.group[1]};
    cl_event event = nullptr;
    check(clEnqueueNDRangeKernel(queue, kernel, 2, nullptr, range.data(), way.group.data(), 0,
                                 nullptr, &event),
          "launch");
    check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, size, output.data(), 0, nullptr, nullptr),
          "download");
    for (std::size_t index = 0; index < output.size(); ++index) {
      if (output[index] != input[index * way.stride]) check(CL_INVALID_VALUE, "verify the data");
    }
    std::printf("%-16s%10.3f ms\n", way.kernel, milliseconds_of(event));
    clReleaseEvent(event);
    clReleaseKernel(kernel);
    clReleaseMemObject(out);
  }
  return 0;
}
