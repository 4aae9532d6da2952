find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)

copysim_component(copysim_accuracy STATIC
  bandwidth_log.cpp
  candidates.cpp
  comparison.cpp
  data_files.cpp
  estimate.cpp
  fit.cpp
  least_squares.cpp
  leave_out.cpp
  placement.cpp
  plot.cpp
  published.cpp
  simulator.cpp
  text_input.cpp
  trace_times.cpp
  values.cpp)
# Vector code would make fitted values depend on the host's CPU.
target_compile_definitions(copysim_accuracy PRIVATE EIGEN_DONT_VECTORIZE)
target_link_libraries(copysim_accuracy
  PUBLIC copysim_cli_support
  PRIVATE copysim_timing Boost::headers Eigen3::Eigen fmt::fmt
          nlohmann_json::nlohmann_json)

copysim_hip_program(copysim_hip_probe
  SOURCE ${CMAKE_CURRENT_SOURCE_DIR}/hip_probe.hip
  OUTPUT ${COPYSIM_LIB_DIR}/copysim-hip-probe
  GPUS ${COPYSIM_GPU_TARGETS})
