copysim_opencl_module(copysim_opencl_layer
  SOURCES command_trace.cpp layer.cpp layer_info.cpp
  LIBRARIES copysim_traces)
if(NOT COPYSIM_PASSTHROUGH)
  copysim_opencl_module(copysim_opencl_watch
    SOURCES layer_info.cpp watch_layer.cpp
    LIBRARIES copysim_common)
endif()
