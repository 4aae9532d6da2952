# How a process starts, ends, loads libraries and reads clocks. Fortified, as Ubuntu builds.
add_executable(process_cases process_cases.cpp)
add_library(racing_plugin MODULE racing_plugin.cpp)
foreach(target process_cases racing_plugin)
  target_link_libraries(${target} PRIVATE copysim_test_hsa)
  target_compile_options(${target} PRIVATE -g1 -O1 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endforeach()
add_executable(loader loader.cpp)
set_target_properties(process_cases racing_plugin loader PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${COPYSIM_TEST_PROGRAMS} LIBRARY_OUTPUT_DIRECTORY ${COPYSIM_TEST_PROGRAMS})
# As with LLVM's OpenMP, an RPATH leads to the real ROCr.
get_filename_component(rocr_folder ${HSA_LIBRARY} DIRECTORY)
target_link_options(loader PRIVATE LINKER:--disable-new-dtags,-rpath,${rocr_folder})

copysim_hip_test_program(host_buffers)

copysim_test_suite(process_tests SOURCES process_test.cpp LIBRARIES copysim_test_support)
target_include_directories(process_tests PRIVATE $<TARGET_PROPERTY:end_to_end_tests,INCLUDE_DIRECTORIES>)
target_compile_definitions(process_tests PRIVATE COPYSIM_ROCR_LIBRARY="${HSA_LIBRARY}")
add_dependencies(process_tests process_cases racing_plugin loader)
