copysim_component(copysim_checker STATIC
  access_history.cpp
  buffers.cpp
  checker.cpp
  checker_calls.cpp
    checker_hip.cpp
  hang_chain.cpp
  happens_before.cpp
  injector.cpp
    reporter.cpp
  stream_order.cpp
  stream_races.cpp)
target_link_libraries(copysim_checker PUBLIC copysim_check_options
  copysim_sources PRIVATE fmt::fmt)
# Only the headers: the simulator holds the process's one copy of the model.
target_include_directories(copysim_checker
  PUBLIC $<TARGET_PROPERTY:copysim_model,INTERFACE_INCLUDE_DIRECTORIES>)
