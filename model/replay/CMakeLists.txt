find_package(Boost REQUIRED COMPONENTS context)

# SystemC elaborates once in a process, so `copysim replay` runs this for each machine.
add_executable(copysim-replay
  costs.cpp
  fibers.cpp
  hardware.cpp
  index.cpp
  main.cpp
  memory.cpp
  packets.cpp
  plan.cpp
  player.cpp
  step_reader.cpp)
set_target_properties(copysim-replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${COPYSIM_LIB_DIR})
target_include_directories(copysim-replay PRIVATE ${PROJECT_SOURCE_DIR}/transfer/include)
target_link_libraries(copysim-replay PRIVATE copysim_model copysim_traces Boost::context)
# AddressSanitizer loses track of a fiber's stack when an exception is thrown there.
target_compile_options(copysim-replay PRIVATE $<$<CONFIG:Sanitize>:--param=asan-stack=0>)
