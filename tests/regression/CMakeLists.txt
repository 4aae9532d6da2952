add_executable(copy_workloads copy_workloads.cpp)
target_link_libraries(copy_workloads PRIVATE copysim_test_hsa copysim::copy_engine)
set_target_properties(copy_workloads PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${COPYSIM_TEST_PROGRAMS})

find_program(COPYSIM_CHROMIUM chromium)
copysim_test_suite(regression_tests
  SOURCES check_test.cpp references_test.cpp replay_test.cpp report_test.cpp scenarios_test.cpp
          sweep_test.cpp
  LIBRARIES copysim_test_support nlohmann_json::nlohmann_json)
target_compile_definitions(regression_tests PRIVATE
  COPYSIM_CHROMIUM="${COPYSIM_CHROMIUM}"
  COPYSIM_CMAKE="${CMAKE_COMMAND}"
  COPYSIM_EXAMPLES="${PROJECT_BINARY_DIR}/examples"
  COPYSIM_SOURCES="${PROJECT_SOURCE_DIR}")
add_dependencies(regression_tests copy_workloads example_copy_patterns example_pipeline example_tiles)
