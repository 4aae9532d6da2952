find_package(Ceres REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)

copysim_component(copysim_accuracy STATIC
  bandwidth_log.cpp
  candidates.cpp
  comparison.cpp
  contradictions.cpp
  data_files.cpp
  fit.cpp
  leave_out.cpp
  placement.cpp
  plot.cpp
  published.cpp
  shape.cpp
  simulator.cpp
  text_input.cpp
  trace_times.cpp
  transferbench_log.cpp
  values.cpp)
# Vector code would make fitted values depend on the host's CPU.
target_compile_definitions(copysim_accuracy PRIVATE EIGEN_DONT_VECTORIZE)
target_link_libraries(copysim_accuracy
  PUBLIC copysim_cli_support
  PRIVATE ${CMAKE_DL_LIBS} Boost::headers Eigen3::Eigen fmt::fmt
          nlohmann_json::nlohmann_json)

add_library(copysim_solver MODULE solver.cpp)
target_link_libraries(copysim_solver PRIVATE Ceres::ceres)
add_dependencies(copysim_accuracy copysim_solver)

copysim_hip_program(copysim_hip_probe
  SOURCE ${CMAKE_CURRENT_SOURCE_DIR}/hip_probe.hip
  OUTPUT ${COPYSIM_LIB_DIR}/copysim-hip-probe
  GPUS ${COPYSIM_GPU_TARGETS})
if(EXISTS ${COPYSIM_HIP6_PREFIX}/lib/libamdhip64.so.6)
  copysim_hip_program(copysim_hip6_probe
    SOURCE ${CMAKE_CURRENT_SOURCE_DIR}/hip_probe.hip
    OUTPUT ${COPYSIM_LIB_DIR}/copysim-hip6-probe
    RUNTIME ${COPYSIM_HIP6_PREFIX})
endif()
