file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
copysim_hip_program(example_pipeline
  SOURCE ${CMAKE_CURRENT_SOURCE_DIR}/pipeline.hip
  OUTPUT ${PROJECT_BINARY_DIR}/examples/pipeline
  GPUS ${COPYSIM_GPU_TARGETS} OPTIONS -Xarch_host -g)
copysim_hip_program(example_frames
  SOURCE ${CMAKE_CURRENT_SOURCE_DIR}/frames.hip
  OUTPUT ${PROJECT_BINARY_DIR}/examples/frames
  GPUS gfx906 OPTIONS -Xarch_host -g)
copysim_hip_program(example_copy_patterns
  SOURCE ${CMAKE_CURRENT_SOURCE_DIR}/copy_patterns.hip
  OUTPUT ${PROJECT_BINARY_DIR}/examples/copy_patterns
  GPUS gfx906 OPTIONS -Xarch_host -g)

find_package(OpenCL REQUIRED)
add_executable(example_tiles tiles.cpp)
set_target_properties(example_tiles PROPERTIES OUTPUT_NAME tiles)
target_compile_definitions(example_tiles PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(example_tiles PRIVATE OpenCL::OpenCL)
