find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# Free of HSA, so that `copysim bench` can share it.
add_library(copysim_bench_options STATIC options.cpp)
target_compile_features(copysim_bench_options PUBLIC cxx_std_20)
target_include_directories(copysim_bench_options
  PUBLIC .. ../include)
target_link_libraries(copysim_bench_options PRIVATE CLI11::CLI11 fmt::fmt)
if(NOT TARGET copysim_copy_engine)
  return()
endif()

add_executable(copysim-bench
  costs.cpp
  engine_modes.cpp
  main.cpp
  result_files.cpp
  rig.cpp
  tables.cpp
  topology.cpp
  traffic.cpp)
set_target_properties(copysim-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${COPYSIM_BIN_DIR})
target_link_libraries(copysim-bench PRIVATE
  copysim_bench_options copysim::copy_engine fmt::fmt nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
# Not GNUInstallDirs: the program finds the module at ../lib/copysim.
install(TARGETS copysim-bench DESTINATION bin)

set(hcc_header ${COPYSIM_SHARED_DIR}/upstream/unpinned_copy_engine.h)
set(hcc_libraries libmcwamp_hsa.so libhc_am.so libmcwamp.so)
list(TRANSFORM hcc_libraries PREPEND ${COPYSIM_HCC_PREFIX}/lib/)
if(NOT COPYSIM_HCC_PREFIX)
  message(STATUS "Building the bench without HCC's engine: COPYSIM_HCC_PREFIX is not set")
  return()
endif()
foreach(file IN LISTS hcc_libraries hcc_header)
  if(NOT EXISTS ${file})
    message(WARNING "Building the bench without HCC's engine: ${file} is missing")
    return()
  endif()
endforeach()

add_library(copysim_hcc MODULE hcc_module.cpp)
set_target_properties(copysim_hcc PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${COPYSIM_LIB_DIR})
target_compile_features(copysim_hcc PRIVATE cxx_std_20)
target_include_directories(copysim_hcc PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(copysim_hcc SYSTEM PRIVATE ${COPYSIM_SHARED_DIR}/upstream)
# HCC's runtime needs libmcwamp but does not say so.
target_link_options(copysim_hcc PRIVATE LINKER:--no-as-needed)
target_link_libraries(copysim_hcc PRIVATE ${hcc_libraries} copysim::hsa)
add_dependencies(copysim-bench copysim_hcc)
install(TARGETS copysim_hcc DESTINATION lib/copysim COMPONENT hcc)
