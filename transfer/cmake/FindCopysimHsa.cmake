# Defines copysim::hsa: the HSA headers and runtime, from ROCM_PATH or else from the system.
find_path(HSA_INCLUDE_DIR hsa/hsa_ext_amd.h
  HINTS ${ROCM_PATH} ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES include)
find_library(HSA_LIBRARY hsa-runtime64
  HINTS ${ROCM_PATH} ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES lib lib64)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(CopysimHsa REQUIRED_VARS HSA_LIBRARY HSA_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "Install libhsa-runtime-dev, or set ROCM_PATH.")

if(CopysimHsa_FOUND AND NOT TARGET copysim::hsa)
  add_library(copysim::hsa UNKNOWN IMPORTED)
  set_target_properties(copysim::hsa PROPERTIES
    IMPORTED_LOCATION ${HSA_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${HSA_INCLUDE_DIR})
endif()
