copysim_component(copysim_test_support STATIC command.cpp)
target_link_libraries(copysim_test_support PUBLIC copysim_traces GTest::gmock)
target_compile_definitions(copysim_test_support
  PUBLIC COPYSIM_REQUIRE_ALL_TESTS=$<BOOL:${COPYSIM_REQUIRE_ALL_TESTS}>
  PRIVATE COPYSIM_COMMAND="${COPYSIM_BIN_DIR}/copysim"
          COPYSIM_TEST_PROGRAMS="${COPYSIM_TEST_PROGRAMS}")
