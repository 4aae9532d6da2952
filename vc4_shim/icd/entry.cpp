// What the ICD loader sees.

#include "vc4_shim/icd/entry.h"

namespace copysim::opencl {
namespace {

/// For images, native kernels and all that the device does not have.
template <cl_int Code, class Result, class... Arguments>
void refuse(Result (*&slot)(Arguments...)) {
  slot = []([[maybe_unused]] Arguments... arguments) -> Result {
    if constexpr (std::is_same_v<Result, cl_int>) {
      return Code;
    } else {
      if (cl_int* code = std::get<sizeof...(Arguments) - 1>(std::tuple{arguments...})) *code = Code;
      return nullptr;
    }
  };
}

template <cl_int Code>
void refuse_all(auto&... slots) {
  (refuse<Code>(slots), ...);
}

cl_int list_platforms(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  if (platforms != nullptr ? room == 0 : count == nullptr) return CL_INVALID_VALUE;
  const bool exists = Runtime::open() != nullptr;
  if (count != nullptr) *count = exists ? 1 : 0;
  if (platforms != nullptr && exists) *platforms = the_platform();
  return exists ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

void* find_extension(const char* name) {
  const std::string_view wanted = name != nullptr ? name : "";
  if (wanted == "clIcdGetPlatformIDsKHR") return reinterpret_cast<void*>(list_platforms);
  // ocl-icd asks for this one too.
  if (wanted != "clGetPlatformInfo") return nullptr;
  return reinterpret_cast<void*>(dispatch_table().clGetPlatformInfo);
}

void add_absent_calls(cl_icd_dispatch& t) {
  refuse_all<CL_INVALID_OPERATION>(
      t.clCreateImage, t.clCreateImage2D, t.clCreateImage3D, t.clCreateSampler,
      t.clEnqueueReadImage, t.clEnqueueWriteImage, t.clEnqueueCopyImage, t.clEnqueueFillImage,
      t.clEnqueueCopyImageToBuffer, t.clEnqueueCopyBufferToImage, t.clEnqueueMapImage,
      t.clEnqueueNativeKernel, t.clSetCommandQueueProperty, t.clCreatePipe, t.clGetPipeInfo,
      t.clEnqueueSVMFree, t.clEnqueueSVMMemcpy, t.clEnqueueSVMMemFill, t.clEnqueueSVMMap,
      t.clEnqueueSVMUnmap, t.clEnqueueSVMMigrateMem, t.clCreateSamplerWithProperties,
      t.clSetKernelArgSVMPointer, t.clSetKernelExecInfo, t.clGetKernelSubGroupInfoKHR,
      t.clCloneKernel, t.clCreateProgramWithIL, t.clGetDeviceAndHostTimer, t.clGetHostTimer,
      t.clGetKernelSubGroupInfo, t.clSetDefaultDeviceCommandQueue, t.clSetProgramReleaseCallback,
      t.clSetProgramSpecializationConstant, t.clCreateBufferWithProperties,
      t.clCreateImageWithProperties, t.clSetContextDestructorCallback, t.clCreateSubDevicesEXT,
      t.clRetainDeviceEXT, t.clReleaseDeviceEXT, t.clGetGLContextInfoKHR);
  refuse_all<CL_INVALID_CONTEXT>(t.clCreateFromGLBuffer, t.clCreateFromGLTexture,
                                 t.clCreateFromGLTexture2D, t.clCreateFromGLTexture3D,
                                 t.clCreateFromGLRenderbuffer, t.clCreateEventFromGLsyncKHR,
                                 t.clEnqueueAcquireGLObjects, t.clEnqueueReleaseGLObjects);
  refuse_all<CL_INVALID_GL_OBJECT>(t.clGetGLObjectInfo, t.clGetGLTextureInfo);
  refuse_all<CL_INVALID_SAMPLER>(t.clRetainSampler, t.clReleaseSampler, t.clGetSamplerInfo);
  refuse_all<CL_INVALID_MEM_OBJECT>(t.clGetImageInfo);
  refuse_all<CL_INVALID_VALUE>(t.clCreateSubDevices, t.clCreateProgramWithBuiltInKernels);
  t.clSVMAlloc = [](cl_context, cl_svm_mem_flags, std::size_t, unsigned) -> void* {
    return nullptr;
  };
  t.clSVMFree = [](cl_context, void*) {};
}

cl_icd_dispatch make_table() {
  cl_icd_dispatch table{};
  table.clGetPlatformIDs = list_platforms;
  table.clGetExtensionFunctionAddress = find_extension;
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id, const char* name) {
    return find_extension(name);
  };
  table.clUnloadCompiler = [] { return CL_SUCCESS; };
  add_absent_calls(table);
  add_buffer_calls(table);
  add_context_calls(table);
  add_copy_calls(table);
  add_device_calls(table);
  add_event_calls(table);
  add_kernel_calls(table);
  add_launch_calls(table);
  add_program_calls(table);
  return table;
}

}  // namespace

const cl_icd_dispatch& dispatch_table() {
  static const cl_icd_dispatch table = make_table();
  return table;
}

cl_platform_id the_platform() {
  static const cl_icd_dispatch* platform = &dispatch_table();
  return reinterpret_cast<cl_platform_id>(&platform);
}

cl_device_id the_device() {
  static const cl_icd_dispatch* device = &dispatch_table();
  return reinterpret_cast<cl_device_id>(&device);
}

CallScope::CallScope(Runtime& runtime, std::string_view name)
    : m_runtime(runtime), m_turn(&runtime.session.hooks()), m_call{.name = name} {
  if (!name.empty()) runtime.session.begin_call(m_call);
  runtime.scheduler.spend_on_call();
}

CallScope::~CallScope() {
  if (m_call.name.empty()) return;
  if (code != CL_SUCCESS) m_call.error = -code;
  m_runtime.session.end_call(m_call);
}

}  // namespace copysim::opencl

// NOLINTNEXTLINE(readability-identifier-naming): OpenCL's own name.
extern "C" __attribute__((visibility("default"))) void* clGetExtensionFunctionAddress(
    const char* name) {
  return copysim::opencl::find_extension(name);
}
