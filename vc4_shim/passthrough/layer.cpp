// A layer of the ICD loader: it forwards every call to the real platform, and records commands.

#include <CL/cl_layer.h>
#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "common/give_up.h"
#include "vc4_shim/passthrough/command_trace.h"

namespace copysim::opencl {
namespace {

using std::size_t;

cl_icd_dispatch real;
cl_icd_dispatch layered;

/// It starts with the first queue or buffer, so a process that only lists devices leaves no trace.
CommandTrace& trace() {
  static CommandTrace* const instance = [] {
    try {
      auto* made = new CommandTrace(real, std::getenv(run_environment::device_work_directory));
      // This comes after the platform's own exit handlers, and so runs before them.
      on_exit([](int status, void* /*argument*/) { trace().note_exit(status); }, nullptr);
      pthread_atfork(nullptr, nullptr, [] { trace().abandon(); });
      return made;
    } catch (const std::exception& error) {
      give_up(error.what());
    }
  }();
  return *instance;
}

/// Every such call has its queue first and its event last.
template <class... Arguments>
cl_int enqueue(std::string_view name, const RealCommand& command, cl_int (*function)(Arguments...),
               std::type_identity_t<std::tuple<Arguments...>> arguments) {
  cl_event event = nullptr;
  cl_event* const wanted = std::exchange(std::get<sizeof...(Arguments) - 1>(arguments), &event);
  events::ApiCall call{.name = name};
  const events::Origin origin = trace().begin(call);
  const cl_int code = std::apply(function, arguments);
  trace().end(call, code);
  if (wanted != nullptr && event != nullptr) {
    real.clRetainEvent(event);
    *wanted = event;
  }
  if (event != nullptr) trace().note_command(origin, std::get<0>(arguments), event, command);
  trace().collect();
  return code;
}

cl_int await(std::string_view name, auto function, auto... arguments) {
  events::ApiCall call{.name = name};
  trace().begin(call);
  const cl_int code = function(arguments...);
  trace().end(call, code);
  trace().collect();
  return code;
}

RealCommand linear(CopyEnd source, CopyEnd destination, size_t size) {
  return {.source = source, .destination = destination, .bytes = Bytes{size}};
}

RealCommand rectangle(cl_mem source, cl_mem destination, const size_t* region) {
  if (region == nullptr) return {};
  RealCommand command = linear({source}, {destination}, region[0] * region[1] * region[2]);
  command.rows = region[1] * region[2];
  return command;
}

RealCommand running(cl_kernel kernel) {
  size_t size = 1;
  real.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, nullptr, &size);
  std::vector<char> name(size);
  real.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, name.data(), nullptr);
  return {.work = events::Work::compute, .kernel = name.data()};
}

/// Gives a table's slot a function that takes its arguments as a tuple.
template <class Result, class... Arguments, class Handler>
void intercept(Result (*&slot)(Arguments...), Handler /*handler*/) {
  slot = [](Arguments... arguments) -> Result { return Handler{}(std::tuple{arguments...}); };
}

void intercept_commands() {
  using std::get;
  intercept(layered.clEnqueueReadBuffer, [](auto a) {
    return enqueue("clEnqueueReadBuffer", linear({get<1>(a), get<3>(a)}, {}, get<4>(a)),
                   real.clEnqueueReadBuffer, a);
  });
  intercept(layered.clEnqueueWriteBuffer, [](auto a) {
    return enqueue("clEnqueueWriteBuffer", linear({}, {get<1>(a), get<3>(a)}, get<4>(a)),
                   real.clEnqueueWriteBuffer, a);
  });
  intercept(layered.clEnqueueCopyBuffer, [](auto a) {
    const auto& [queue, source, destination, from, to, size, count, awaited, event] = a;
    return enqueue("clEnqueueCopyBuffer", linear({source, from}, {destination, to}, size),
                   real.clEnqueueCopyBuffer, a);
  });
  intercept(layered.clEnqueueReadBufferRect, [](auto a) {
    return enqueue("clEnqueueReadBufferRect", rectangle(get<1>(a), nullptr, get<5>(a)),
                   real.clEnqueueReadBufferRect, a);
  });
  intercept(layered.clEnqueueWriteBufferRect, [](auto a) {
    return enqueue("clEnqueueWriteBufferRect", rectangle(nullptr, get<1>(a), get<5>(a)),
                   real.clEnqueueWriteBufferRect, a);
  });
  intercept(layered.clEnqueueCopyBufferRect, [](auto a) {
    return enqueue("clEnqueueCopyBufferRect", rectangle(get<1>(a), get<2>(a), get<5>(a)),
                   real.clEnqueueCopyBufferRect, a);
  });
  intercept(layered.clEnqueueFillBuffer, [](auto a) {
    const auto& [queue, buffer, pattern, pattern_size, offset, size, count, awaited, event] = a;
    const RealCommand fill{
        .work = events::Work::fill, .destination = CopyEnd{buffer, offset}, .bytes = Bytes{size}};
    return enqueue("clEnqueueFillBuffer", fill, real.clEnqueueFillBuffer, a);
  });
  intercept(layered.clEnqueueNDRangeKernel, [](auto a) {
    return enqueue("clEnqueueNDRangeKernel", running(get<1>(a)), real.clEnqueueNDRangeKernel, a);
  });
  intercept(layered.clEnqueueTask, [](auto a) {
    return enqueue("clEnqueueTask", running(get<1>(a)), real.clEnqueueTask, a);
  });
}

void intercept_waits() {
  layered.clFinish = [](cl_command_queue queue) { return await("clFinish", real.clFinish, queue); };
  layered.clWaitForEvents = [](cl_uint count, const cl_event* events) {
    return await("clWaitForEvents", real.clWaitForEvents, count, events);
  };
  // Whether a mapping copies is the platform's secret, so only the calls are recorded.
  intercept(layered.clEnqueueMapBuffer, [](auto arguments) {
    cl_int code = CL_SUCCESS;
    cl_int* const wanted = std::exchange(std::get<cl_int*>(arguments), &code);
    void* pointer = nullptr;
    await("clEnqueueMapBuffer", [&] {
      pointer = std::apply(real.clEnqueueMapBuffer, arguments);
      return code;
    });
    if (wanted != nullptr) *wanted = code;
    return pointer;
  });
  intercept(layered.clEnqueueUnmapMemObject, [](auto arguments) {
    return await("clEnqueueUnmapMemObject",
                 [&] { return std::apply(real.clEnqueueUnmapMemObject, arguments); });
  });
}

void intercept_objects() {
  layered.clCreateCommandQueue = [](cl_context context, cl_device_id device,
                                    cl_command_queue_properties properties, cl_int* code) {
    trace();
    return real.clCreateCommandQueue(context, device, properties | CL_QUEUE_PROFILING_ENABLE, code);
  };
  layered.clCreateCommandQueueWithProperties = [](cl_context context, cl_device_id device,
                                                  const cl_queue_properties* given, cl_int* code) {
    trace();
    std::vector<cl_queue_properties> list{CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE};
    for (; given != nullptr && given[0] != 0; given += 2) {
      if (given[0] == CL_QUEUE_PROPERTIES) {
        list[1] |= given[1];
      } else {
        list.insert(list.end(), given, given + 2);
      }
    }
    list.push_back(0);
    return real.clCreateCommandQueueWithProperties(context, device, list.data(), code);
  };
  layered.clCreateBuffer = [](cl_context context, cl_mem_flags flags, size_t size, void* host,
                              cl_int* wanted) {
    cl_int code = CL_SUCCESS;
    events::ApiCall call{.name = "clCreateBuffer"};
    trace().begin(call);
    cl_mem buffer = real.clCreateBuffer(context, flags, size, host, &code);
    if (buffer != nullptr) trace().note_buffer(buffer, size);
    trace().end(call, code);
    if (wanted != nullptr) *wanted = code;
    return buffer;
  };
  layered.clCreateSubBuffer = [](cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                                 const void* region, cl_int* code) {
    cl_mem buffer = real.clCreateSubBuffer(parent, flags, type, region, code);
    if (buffer != nullptr) {
      trace().note_sub_buffer(buffer, parent, static_cast<const cl_buffer_region*>(region)->origin);
    }
    return buffer;
  };
  layered.clReleaseMemObject = [](cl_mem buffer) {
    cl_uint references = 0;
    real.clGetMemObjectInfo(buffer, CL_MEM_REFERENCE_COUNT, sizeof references, &references,
                            nullptr);
    if (references == 1) trace().note_release(buffer);
    return real.clReleaseMemObject(buffer);
  };
}

}  // namespace
}  // namespace copysim::opencl

// NOLINTBEGIN(readability-identifier-naming): OpenCL's own names.
extern "C" {

__attribute__((visibility("default"))) cl_int clInitLayer(cl_uint count,
                                                          const cl_icd_dispatch* target,
                                                          cl_uint* own_count,
                                                          const cl_icd_dispatch** own) {
  using namespace copysim::opencl;
  *own_count = std::min<size_t>(count, sizeof real / sizeof(void*));
  std::memcpy(&real, target, *own_count * sizeof(void*));
  layered = real;
  if (std::getenv(copysim::run_environment::device_work_directory) != nullptr) {
    intercept_commands();
    intercept_waits();
    intercept_objects();
  }
  *own = &layered;
  return CL_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming)
