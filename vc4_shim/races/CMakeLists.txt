copysim_component(copysim_opencl_races STATIC
  checked_calls.cpp
  checked_run.cpp
  race_detector.cpp
  race_reports.cpp
  shadow_memory.cpp)
target_link_libraries(copysim_opencl_races PUBLIC copysim_opencl_device)
