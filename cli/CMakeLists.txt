find_package(Boost REQUIRED)
find_package(CLI11 REQUIRED)

add_executable(copysim
  bench_command.cpp
  launch.cpp
  machines_command.cpp
  main.cpp
  opencl_setup.cpp
  run.cpp
  run_command.cpp
  run_files.cpp
  shared_options.cpp
  supervisor.cpp)
copysim_expose_folder(copysim PRIVATE)
set_target_properties(copysim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${COPYSIM_BIN_DIR})
target_compile_definitions(copysim PRIVATE COPYSIM_VERSION="${PROJECT_VERSION}"
  COPYSIM_PASSTHROUGH=$<BOOL:${COPYSIM_PASSTHROUGH}>)
target_link_libraries(copysim
  PRIVATE copysim_bench_options copysim_check_options copysim_machine copysim_traces
          Boost::headers CLI11::CLI11 Threads::Threads)
add_dependencies(copysim copysim_opencl)
if(TARGET copysim_hsa_exports)
  add_dependencies(copysim copysim_hsa_exports copysim-bench)
endif()

if(NOT COPYSIM_PASSTHROUGH)
  add_subdirectory(accuracy)
  target_sources(copysim PRIVATE accuracy_commands.cpp)
  target_link_libraries(copysim PRIVATE copysim_accuracy)
  add_dependencies(copysim copysim_hip_probe)
endif()
