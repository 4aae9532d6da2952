#pragma once

#include <CL/cl.h>

#include <stdexcept>
#include <string>
#include <vector>

/// The first OpenCL device of the first platform, for programs that test it.
namespace copysim::testing {

inline void succeed(cl_int code, const char* call) {
  if (code != CL_SUCCESS) throw std::runtime_error(call + (" returned " + std::to_string(code)));
}

using Sizes = std::vector<std::size_t>;

/// A __local argument.
struct Local {
  std::size_t size;
};

struct Device {
  Device() {
    succeed(clGetPlatformIDs(1, &platform, nullptr), "clGetPlatformIDs");
    succeed(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, nullptr), "clGetDeviceIDs");
    context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
    queue = new_queue();
  }

  [[nodiscard]] cl_command_queue new_queue() const {
    return clCreateCommandQueue(context, id, CL_QUEUE_PROFILING_ENABLE, nullptr);
  }

  [[nodiscard]] cl_program program(const std::string& source) const {
    const char* text = source.c_str();
    return clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
  }

  [[nodiscard]] std::string log(cl_program built) const {
    std::string text(1 << 16, '\0');
    clGetProgramBuildInfo(built, id, CL_PROGRAM_BUILD_LOG, text.size(), text.data(), nullptr);
    return text.erase(text.find('\0'));
  }

  [[nodiscard]] cl_program build(const std::string& source, const std::string& options = "") const {
    cl_program built = program(source);
    if (clBuildProgram(built, 0, nullptr, options.c_str(), nullptr, nullptr) != CL_SUCCESS) {
      throw std::runtime_error(log(built));
    }
    return built;
  }

  template <class T>
  [[nodiscard]] cl_mem buffer(std::vector<T> values, cl_mem_flags flags = 0) const {
    cl_int code = CL_SUCCESS;
    cl_mem made = clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, values.size() * sizeof(T),
                                 values.data(), &code);
    succeed(code, "clCreateBuffer");
    return made;
  }

  template <class T>
  [[nodiscard]] std::vector<T> read(cl_mem memory) const {
    std::size_t size = 0;
    clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof size, &size, nullptr);
    std::vector<T> values(size / sizeof(T));
    succeed(
        clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, size, values.data(), 0, nullptr, nullptr),
        "clEnqueueReadBuffer");
    return values;
  }

  template <class... Arguments>
  static cl_kernel kernel(cl_program built, const std::string& name, Arguments... arguments) {
    cl_int code = CL_SUCCESS;
    cl_kernel made = clCreateKernel(built, name.c_str(), &code);
    succeed(code, "clCreateKernel");
    [[maybe_unused]] cl_uint index = 0;
    (succeed(set(made, index++, arguments), "clSetKernelArg"), ...);
    return made;
  }

  cl_int enqueue(cl_kernel made, const Sizes& global, const Sizes& local,
                 cl_event* event = nullptr) const {
    return clEnqueueNDRangeKernel(queue, made, global.size(), nullptr, global.data(),
                                  local.empty() ? nullptr : local.data(), 0, nullptr, event);
  }

  void run(cl_kernel made, const Sizes& global, const Sizes& local = {}) const {
    succeed(enqueue(made, global, local), "clEnqueueNDRangeKernel");
    succeed(clFinish(queue), "clFinish");
  }

  template <class T>
  static cl_int set(cl_kernel made, cl_uint index, const T& value) {
    return clSetKernelArg(made, index, sizeof(T), &value);  // NOLINT(bugprone-sizeof-expression)
  }
  static cl_int set(cl_kernel made, cl_uint index, Local local) {
    return clSetKernelArg(made, index, local.size, nullptr);
  }

  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
};

template <class T>
std::vector<T> counting(std::size_t count) {
  std::vector<T> values(count);
  for (std::size_t index = 0; index < count; ++index) values[index] = static_cast<T>(index);
  return values;
}

}  // namespace copysim::testing
