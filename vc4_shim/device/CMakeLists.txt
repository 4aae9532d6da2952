copysim_component(copysim_opencl_device STATIC
  advisor.cpp
  copy_hazards.cpp
  device_calls.cpp
  group_remedies.cpp
  kernel_memory.cpp
  kernel_run.cpp
  printf_format.cpp
  sample.cpp
  step.cpp
  store_remedies.cpp
  tile_remedies.cpp)
target_link_libraries(copysim_opencl_device
  PUBLIC copysim_check_options copysim_opencl_builtins copysim_simulator)
