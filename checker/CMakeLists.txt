pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)
find_package(Boost REQUIRED COMPONENTS context)

copysim_component(copysim_checker STATIC
  access_history.cpp
  advisor.cpp
  buffers.cpp
  call_sites.cpp
  checker.cpp
  checker_calls.cpp
  hang_chain.cpp
  injector.cpp
  ordering.cpp
  reporter.cpp
  source_lines.cpp)
target_link_libraries(copysim_checker PUBLIC copysim_check_options
  PRIVATE Boost::context PkgConfig::LIBDW fmt::fmt)
# Only the headers: the simulator holds the process's one copy of the model.
target_include_directories(copysim_checker
  PUBLIC $<TARGET_PROPERTY:copysim_model,INTERFACE_INCLUDE_DIRECTORIES>)
