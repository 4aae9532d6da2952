find_package(Boost REQUIRED)
find_package(OpenCL REQUIRED)

# An ordinary OpenCL program.
function(copysim_opencl_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  copysim_expose_folder(${name} PRIVATE)
  target_compile_definitions(${name} PRIVATE CL_TARGET_OPENCL_VERSION=120)
  target_link_libraries(${name} PRIVATE OpenCL::OpenCL ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${COPYSIM_TEST_PROGRAMS})
endfunction()

copysim_opencl_program(opencl_scenarios SOURCES scenarios.cpp LIBRARIES fmt::fmt)
copysim_opencl_program(opencl_suite SOURCES api_test.cpp language_test.cpp
                       LIBRARIES GTest::gmock GTest::gtest_main Threads::Threads)
copysim_simulated_test(opencl_suite PROGRAM $<TARGET_FILE:opencl_suite> OPTIONS -m rpi3)
copysim_simulated_test(opencl_example PROGRAM $<TARGET_FILE:example_tiles> OPTIONS -m rpi-zero)

copysim_test_suite(opencl_tests
  SOURCES advice_test.cpp hazards_test.cpp oclgrind_test.cpp races_test.cpp run_test.cpp
          silicon_test.cpp vc4c_test.cpp
  LIBRARIES copysim_model copysim_test_support Boost::headers)
target_compile_definitions(opencl_tests PRIVATE
  COPYSIM_ASYNC_HEADER="${COPYSIM_SHARED_DIR}/upstream/_async.h"
  COPYSIM_FASTER_HEADER="${PROJECT_SOURCE_DIR}/examples/faster_async.h"
  COPYSIM_VC4_SILICON="${COPYSIM_SHARED_DIR}/silicon/vc4.csv")
# SystemC's library needs the model's definition of this, though these tests use no other of its.
target_link_options(opencl_tests PRIVATE LINKER:--undefined=sc_main)
