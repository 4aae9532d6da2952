copysim_component(copysim_hsa_real STATIC real_runtime.cpp)
target_link_libraries(copysim_hsa_real PUBLIC copysim_hsa_front)

copysim_hsa_back_end(copysim_hsa_device
  SOURCES copy_timer.cpp device_calls.cpp device_run.cpp kernel_timer.cpp
  LIBRARIES copysim_hsa_real copysim_sources copysim_traces)
