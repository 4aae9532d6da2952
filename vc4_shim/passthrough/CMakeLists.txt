copysim_opencl_module(copysim_opencl_layer
  SOURCES command_trace.cpp layer.cpp
  LIBRARIES copysim_traces)
