// What the ICD loader asks of any layer before it starts it.

#include <CL/cl_layer.h>

#include <cstring>

// NOLINTNEXTLINE(readability-identifier-naming): OpenCL's own name.
extern "C" __attribute__((visibility("default"))) cl_int clGetLayerInfo(cl_layer_info name,
                                                                        size_t room, void* value,
                                                                        size_t* size) {
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (name != CL_LAYER_API_VERSION || (value != nullptr && room < sizeof version)) {
    return CL_INVALID_VALUE;
  }
  if (value != nullptr) std::memcpy(value, &version, sizeof version);
  if (size != nullptr) *size = sizeof version;
  return CL_SUCCESS;
}
