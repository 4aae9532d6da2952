# There is no roctx to link, so this stands in for it.
add_library(roctx64 SHARED roctx_stand_in.cpp)
set_target_properties(roctx64 PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${COPYSIM_TEST_PROGRAMS}/front)
copysim_hip_test_program(front_calls DEPENDS roctx64
  LIBRARIES -L${COPYSIM_TEST_PROGRAMS}/front -Wl,-rpath,${COPYSIM_TEST_PROGRAMS}/front -lroctx64)

copysim_test_suite(hip_front_tests SOURCES front_test.cpp LIBRARIES copysim_test_support)
target_include_directories(hip_front_tests PRIVATE $<TARGET_PROPERTY:end_to_end_tests,INCLUDE_DIRECTORIES>)
target_compile_definitions(hip_front_tests PRIVATE COPYSIM_HIP6_PREFIX="${COPYSIM_HIP6_PREFIX}"
  COPYSIM_FRONT_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}")
