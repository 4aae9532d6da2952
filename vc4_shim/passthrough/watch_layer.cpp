// Lets the command know that a program used OpenCL on an AMD machine, where it is not simulated.
// The ICD loader opens it as a layer that changes no call, or as a platform that it cannot use.

#include <CL/cl_layer.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "common/opencl_marker.h"
#include "common/run_environment.h"

namespace {

__attribute__((constructor)) void leave_marker() {
  using namespace copysim::run_environment;
  // A run on a real device can be inside a simulated one.
  const char* folder = std::getenv(work_directory);
  if (folder == nullptr || std::getenv(device_work_directory) != nullptr) return;
  const std::ofstream marker(std::filesystem::path{folder} / opencl_marker);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): OpenCL's own name.
extern "C" __attribute__((visibility("default"))) cl_int clInitLayer(cl_uint count,
                                                                     const cl_icd_dispatch* target,
                                                                     cl_uint* own_count,
                                                                     const cl_icd_dispatch** own) {
  *own_count = count;
  *own = target;
  return CL_SUCCESS;
}
