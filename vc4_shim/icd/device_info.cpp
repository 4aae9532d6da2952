// The platform and the device, as VC4CL reports them.

#include "model/vc4/shape.h"
#include "vc4_shim/icd/entry.h"

namespace copysim::opencl {
namespace {

using model::vc4::qpu_count;

constexpr const char* profile_name = "EMBEDDED_PROFILE";
constexpr const char* version_name = "OpenCL 1.2 VC4CL (simulated by copysim)";

void check_platform(cl_platform_id platform) {
  require(platform == nullptr || platform == the_platform(), CL_INVALID_PLATFORM);
}

void get_platform_info(Runtime& /*runtime*/, cl_platform_id platform, cl_platform_info name,
                       std::size_t room, void* value, std::size_t* size) {
  check_platform(platform);
  const Reply reply(room, value, size);
  switch (name) {
    case CL_PLATFORM_PROFILE: return reply.text(profile_name);
    case CL_PLATFORM_VERSION: return reply.text(version_name);
    case CL_PLATFORM_NAME: return reply.text("OpenCL for the Raspberry Pi VideoCore IV GPU");
    case CL_PLATFORM_VENDOR: return reply.text("doe300");
    case CL_PLATFORM_EXTENSIONS: return reply.text("cl_khr_icd");
    case CL_PLATFORM_ICD_SUFFIX_KHR: return reply.text("VC4CL");
    default: throw Refusal{CL_INVALID_VALUE};
  }
}

void get_device_ids(Runtime& /*runtime*/, cl_platform_id platform, cl_device_type type,
                    cl_uint room, cl_device_id* devices, cl_uint* count) {
  check_platform(platform);
  const bool found = selects_gpu(type);
  require(devices != nullptr ? room != 0 : count != nullptr);
  if (count != nullptr) *count = found ? 1 : 0;
  require(found, CL_DEVICE_NOT_FOUND);
  if (devices != nullptr) *devices = the_device();
}

std::optional<std::string> device_text(cl_device_info name) {
  switch (name) {
    case CL_DEVICE_NAME: return "VideoCore IV GPU";
    case CL_DEVICE_VENDOR: return "Broadcom";
    case CL_DEVICE_PROFILE: return profile_name;
    case CL_DEVICE_VERSION: return version_name;
    case CL_DRIVER_VERSION: return "0.4";
    case CL_DEVICE_OPENCL_C_VERSION: return "OpenCL C 1.2 ";
    case CL_DEVICE_EXTENSIONS:
      return std::string{language_extensions} + ' ' + std::string{library_extensions};
    case CL_DEVICE_BUILT_IN_KERNELS: return "";
    default: return std::nullopt;
  }
}

/// Booleans and enumerations are cl_uint too.
std::optional<cl_uint> device_number(const machine::Machine& machine, cl_device_info name) {
  switch (name) {
    case CL_DEVICE_VENDOR_ID: return 0x14E4;
    case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: return 3;
    case CL_DEVICE_MAX_CLOCK_FREQUENCY: return machine.gpu.clock_mhz;
    case CL_DEVICE_ADDRESS_BITS:
    case CL_DEVICE_MAX_CONSTANT_ARGS: return 32;
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN: return buffer_alignment * 8;
    case CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE: return buffer_alignment;
    case CL_DEVICE_GLOBAL_MEM_CACHE_TYPE: return CL_READ_WRITE_CACHE;
    case CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE: return model::vc4::cache_line_bytes;
    case CL_DEVICE_LOCAL_MEM_TYPE: return CL_GLOBAL;
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_INT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT: return model::vc4::lane_count;
    case CL_DEVICE_MAX_COMPUTE_UNITS:
    case CL_DEVICE_REFERENCE_COUNT:
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_COMPILER_AVAILABLE:
    case CL_DEVICE_LINKER_AVAILABLE:
    case CL_DEVICE_ENDIAN_LITTLE:
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
    case CL_DEVICE_PREFERRED_INTEROP_USER_SYNC: return 1;
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE:
    case CL_DEVICE_ERROR_CORRECTION_SUPPORT:
    case CL_DEVICE_IMAGE_SUPPORT:
    case CL_DEVICE_MAX_READ_IMAGE_ARGS:
    case CL_DEVICE_MAX_WRITE_IMAGE_ARGS:
    case CL_DEVICE_MAX_SAMPLERS:
    case CL_DEVICE_PARTITION_MAX_SUB_DEVICES: return 0;
    default: return std::nullopt;
  }
}

std::optional<std::size_t> device_size(cl_device_info name) {
  switch (name) {
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return qpu_count;
    case CL_DEVICE_MAX_PARAMETER_SIZE: return 256;
    case CL_DEVICE_PROFILING_TIMER_RESOLUTION: return 1;
    case CL_DEVICE_PRINTF_BUFFER_SIZE: return (1_MiB).count();
    case CL_DEVICE_IMAGE2D_MAX_WIDTH:
    case CL_DEVICE_IMAGE2D_MAX_HEIGHT:
    case CL_DEVICE_IMAGE3D_MAX_WIDTH:
    case CL_DEVICE_IMAGE3D_MAX_HEIGHT:
    case CL_DEVICE_IMAGE3D_MAX_DEPTH:
    case CL_DEVICE_IMAGE_MAX_BUFFER_SIZE:
    case CL_DEVICE_IMAGE_MAX_ARRAY_SIZE: return 0;
    default: return std::nullopt;
  }
}

/// Bit fields are cl_ulong too.
std::optional<cl_ulong> device_long(const machine::Machine& machine, cl_device_info name) {
  switch (name) {
    case CL_DEVICE_TYPE: return CL_DEVICE_TYPE_GPU;
    case CL_DEVICE_COMPUTE_UNITS_BITFIELD_ARM: return 1;
    case CL_DEVICE_GLOBAL_MEM_SIZE:
    case CL_DEVICE_LOCAL_MEM_SIZE:
    case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE: return machine.gpu.memory.size.count();
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return largest_buffer(machine);
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE: return machine.gpu.l2_cache.count();
    case CL_DEVICE_SINGLE_FP_CONFIG: return CL_FP_ROUND_TO_ZERO;
    case CL_DEVICE_EXECUTION_CAPABILITIES: return CL_EXEC_KERNEL;
    case CL_DEVICE_QUEUE_PROPERTIES: return CL_QUEUE_PROFILING_ENABLE;
    case CL_DEVICE_DOUBLE_FP_CONFIG:
    case CL_DEVICE_HALF_FP_CONFIG:
    case CL_DEVICE_PARTITION_AFFINITY_DOMAIN: return 0;
    default: return std::nullopt;
  }
}

void get_device_info(Runtime& runtime, cl_device_id device, cl_device_info name, std::size_t room,
                     void* value, std::size_t* size) {
  check_device(device);
  const Reply reply(room, value, size);
  if (const auto text = device_text(name)) return reply.text(*text);
  if (const auto number = device_number(runtime.machine, name)) return reply.one<cl_uint>(*number);
  if (const auto number = device_size(name)) return reply.one<std::size_t>(*number);
  if (const auto number = device_long(runtime.machine, name)) return reply.one<cl_ulong>(*number);
  switch (name) {
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: return reply.list(std::vector<std::size_t>(3, qpu_count));
    case CL_DEVICE_PLATFORM: return reply.one<cl_platform_id>(the_platform());
    case CL_DEVICE_PARENT_DEVICE: return reply.one<cl_device_id>(nullptr);
    case CL_DEVICE_PARTITION_PROPERTIES:
    case CL_DEVICE_PARTITION_TYPE: return reply.one<cl_device_partition_property>(0);
    default: throw Refusal{CL_INVALID_VALUE};
  }
}

void keep_device(Runtime& /*runtime*/, cl_device_id device) { check_device(device); }

void unload_compiler(Runtime& /*runtime*/, cl_platform_id platform) {
  require(platform == the_platform(), CL_INVALID_PLATFORM);
}

}  // namespace

bool selects_gpu(cl_device_type type) {
  require(type == CL_DEVICE_TYPE_ALL || (type != 0 && type < CL_DEVICE_TYPE_CUSTOM << 1),
          CL_INVALID_DEVICE_TYPE);
  return (type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT)) != 0;
}

void add_device_calls(cl_icd_dispatch& table) {
  bind<get_platform_info>(table.clGetPlatformInfo);
  bind<get_device_ids>(table.clGetDeviceIDs);
  bind<get_device_info>(table.clGetDeviceInfo);
  bind<keep_device>(table.clRetainDevice);
  bind<keep_device>(table.clReleaseDevice);
  bind<unload_compiler>(table.clUnloadPlatformCompiler);
}

}  // namespace copysim::opencl
