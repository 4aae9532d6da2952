copysim_hip_test_program(remedies)

copysim_test_suite(advice_tests SOURCES advice_test.cpp LIBRARIES copysim_test_support)
target_compile_definitions(advice_tests PRIVATE
  COPYSIM_REMEDIES_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/remedies.hip")
add_dependencies(advice_tests mistakes)
